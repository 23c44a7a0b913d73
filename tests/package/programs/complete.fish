# complete.fish SHARE LINE: prints what is offered at the end of the line.
source $argv[1]/fish/vendor_completions.d/unspool.fish
complete -C $argv[2]
