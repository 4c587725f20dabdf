//! `dotile-opt`: runs passes on a file of IR.

fn main() -> anyhow::Result<()> {
    let path = std::env::args().nth(1).unwrap_or_default();
    let session = dotile_ir::Session::new();
    let module = session.parse(&path, &std::fs::read_to_string(&path)?).map_err(anyhow::Error::msg)?;
    print!("{}", module.print(false));
    Ok(())
}
