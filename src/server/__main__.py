from agent_sandbox.server.cli import main

raise SystemExit(main())
