fn main() -> std::process::ExitCode {
    git_ralph::cli::main()
}
