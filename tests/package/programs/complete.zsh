# complete.zsh SHARE LINE: prints what is offered at the end of the line.
# zsh completes only in its line editor, so this types into one and records each match.
zmodload zsh/zpty
export share=$1
: >~/offers
cat >~/setup <<'END'
fpath=($share/zsh/site-functions $fpath)
autoload compinit && compinit -u -d ~/dump
compadd() {
  local -a matched
  if ((!${@[(I)-[OAD]]})); then
    builtin compadd -O matched "$@"
    (($#matched)) && print -rl -- $matched >>~/offers
  fi
  builtin compadd "$@"
}
finish() { zle complete-word; exit }
zle -N finish
bindkey '^I' finish
print READY
END
zpty shell zsh -f -i
zpty -w shell 'source ~/setup'
zpty -r shell ignored '*READY*'
zpty -wn shell "$2"$'\t'
zpty -r shell >/dev/null
sort -u ~/offers
