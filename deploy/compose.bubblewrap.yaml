# On top of compose.yaml: `make up ISOLATION=bubblewrap`.
#
# bubblewrap has to make user namespaces and mount a /proc of its own. The container still has a
# plain user and no capabilities, but Docker no longer filters its system calls.
x-server: &server
  environment:
    ABX_AGENTS_ISOLATION: bubblewrap
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

services:
  server-1: *server
  server-2: *server
