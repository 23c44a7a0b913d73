#!/bin/bash
# complete.bash SHARE LINE: prints what is offered at the end of the line.
# shellcheck source=/dev/null disable=SC2034
source "$1/bash-completion/completions/unspool"
# bash makes a word of each "=".
read -ra COMP_WORDS <<<"${2//=/ = }"
if [[ $2 == *' ' ]]; then COMP_WORDS+=(''); fi
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
read -r _ _ function _ < <(complete -p unspool)
"$function" unspool "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\n' "${COMPREPLY[@]}"
