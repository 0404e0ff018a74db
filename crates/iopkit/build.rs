fn main() {
    // `include_dir!` cannot tell cargo about a file that is added to a pack.
    println!("cargo::rerun-if-changed=packs");
}
