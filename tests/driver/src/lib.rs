//! A stand-in libcuda.so for tests.
