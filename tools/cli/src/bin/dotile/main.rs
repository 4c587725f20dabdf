//! The `dotile` command. Each subcommand has a module.

mod run;

use std::process::ExitCode;

use clap::Parser;

/// Compiles matrix-multiply kernels for GPUs, and runs them on a CPU.
#[derive(Parser)]
#[command(name = "dotile", version)]
enum Command {
    Run(run::Arguments),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Run(arguments) => run::run(arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
