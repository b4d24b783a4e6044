//! Turns on the switch for this package alone. As `--cfg loom` it would change other crates too.

fn main() {
    println!("cargo::rustc-cfg=unpolled_loom");
}
