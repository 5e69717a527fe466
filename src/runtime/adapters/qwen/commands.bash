# Bash reads this before each of the agent's commands. It swaps Qwen Code's variables for the
# environment's, which travel under a prefix so that they cannot configure Qwen Code itself.
[ -n "$QWEN_CODE" ] || return 0

unset BASH_ENV NODE_COMPILE_CACHE OPENAI_API_KEY OPENAI_BASE_URL
for _abx_name in "${!ABX_COMMAND_@}"; do
  export "${!_abx_name}" 2>/dev/null # a few, such as UID, are read-only
  unset "$_abx_name"
done
unset _abx_name
