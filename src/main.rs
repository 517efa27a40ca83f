//! The `regimed` command.

/// It serves librdkafka too, whose messages are made on one thread and freed on another. The system's allocator is slow
/// at that.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    regimed::main()
}
