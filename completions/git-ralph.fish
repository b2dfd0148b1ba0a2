# Fish completion for `git-ralph`, which fish also uses for `git ralph`. The candidates come from the
# program itself.

function __git_ralph_candidates
    set -l current (commandline -ct | string unescape)
    git-ralph complete -- (commandline -opc)[2..] "$current" 2>/dev/null
end

complete -c git-ralph -f -a '(__git_ralph_candidates)'
