fn main() -> std::process::ExitCode {
    iopkit::cli::main()
}
