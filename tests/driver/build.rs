//! With this name, a test that has loaded the stand-in by its path gets it again when cudarc asks for `libcuda.so`.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcuda.so");
}
