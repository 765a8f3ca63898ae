//! The VM unloads a library when its module is purged. A thread of ours that a late caller started
//! would then run unmapped code, so the library asks to stay.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}
