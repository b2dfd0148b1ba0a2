# Fish completion for `git ralph` and `git-ralph`. The candidates come from the program itself.
#
# This belongs in conf.d: fish 3.6 does not load a file from `completions` for `git ralph`.

function __git_ralph_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct | string unescape)
    if string match -q -- '*git-ralph' $words[1]
        set -e words[1]
    else
        set -e words[1..(contains -i -- ralph $words)]
    end
    git-ralph complete -- $words "$current" 2>/dev/null
end

complete -c git-ralph -f -a '(__git_ralph_candidates)'
complete -c git -f -n '__fish_git_using_command ralph' -a '(__git_ralph_candidates)'
