//! The qualifier macros of isokern. This crate is internal and promises nothing: use them through `isokern`.
//!
//! A device function expands to itself, for host callers, and to one hidden sibling. The sibling
//! runs the body natively, and its return type describes the body to the compiler.

mod body;
mod configure;
mod errors;
mod fragments;
mod grouping;
mod item;
mod names;
mod namesakes;
mod options;
mod rules;
mod sibling;
mod unroll;
mod wrappers;

use proc_macro::TokenStream;

/// Makes a function a kernel, which is launched with `name::launch(&device, grid, arguments…)`.
///
/// | Option | Meaning |
/// | --- | --- |
/// | `block = 128` | The threads in each block. |
/// | `min_blocks = 4` | How many blocks should fit on a multiprocessor at once. |
/// | `math = strict` | `precise`, `strict` or `fast`, whatever the device's mode. |
///
/// | On a parameter | Meaning |
/// | --- | --- |
/// | `#[specialize] n: usize` | The kernel is compiled for each value of this number. |
/// | `#[shared] tile: &mut View<T>` | Shared memory. The launch gives its length, and the kernel is compiled for each. |
///
/// A loop in a kernel or a device function may have `#[unroll]`, `#[unroll(4)]` or `#[unroll(never)]`.
///
/// `launch` takes a `&Buffer<T>` for a `&[T]`, a `&mut Buffer<T>` for a `&mut Global<T>` or a `&[Atomic<T>]`, and
/// a reference to the host's struct for a struct of buffers. It takes any other argument as it is. It fails if the kernel does not compile for the device, or goes past one of its
/// limits. A fault in a running thread is the error of the next `sync` or read.
///
/// `name::kernel()` gives the `Kernel` as a value, which can show its generated source.
#[proc_macro_attribute]
#[doc(alias("GPUg", "GPUconstant", "GPUconstantref", "__global__"))]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    item::kernel(options.into(), item.into()).into()
}

/// Lets kernels use a function, an `impl`, a trait, a struct, an enum, or all that is in an inline module. The
/// host still can.
///
/// `inline = always` and `inline = never` are obeyed on `cuda`, `hip` and `cpu`, as are Rust's own attributes.
/// Other calls are inlined until a kernel grows very large, and then its large functions stay functions.
///
/// `host = Name` on a struct of buffers lets it be a kernel's parameter. It declares `Name`, a struct with the same
/// fields, each of which owns or borrows the host's buffer.
/// As the name of a type, `Name` owns them all. Reports name a buffer by its path, as in `event.charges`. A
/// `Global` that the kernel never writes counts as read: other streams may read it meanwhile, and a fault
/// does not mark it.
#[proc_macro_attribute]
#[doc(alias("GPUd", "GPUhd", "GPUdi", "GPUhdi", "GPUdii", "GPUdic", "GPUdni", "GPUdnii", "GPUhdni"))]
#[doc(alias("GPUdDefault", "GPUhdDefault", "GPUh", "GPUhi", "GPUgeneric", "GPUprivate"))]
#[doc(alias("GPUconstexpr", "GPUconstexprref", "__device__"))]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    item::device(options.into(), item.into()).into()
}

/// Turns `fn name(device: &Device)` into the tests `name::cpu`, `name::check`, `name::cuda`,
/// `name::hip` and `name::wgpu`. It may return a `Result`.
///
/// Each opens a device of its own. One whose backend is absent says that it was skipped, or fails
/// if `ISOKERN_REQUIRE` lists the backend.
#[proc_macro_attribute]
pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    item::test(options.into(), item.into()).into()
}

/// Lists the inherent functions of a type that have one of some names. Only the other macros call it.
#[doc(hidden)]
#[proc_macro]
pub fn namesakes(input: TokenStream) -> TokenStream {
    names::find_crate();
    namesakes::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Admits a `#[repr(C)]` struct or an enum to buffers, shared memory and parameters.
///
/// An enum needs an integer `repr` and a variant equal to 0. A struct may hold atomics, and is then not `Copy`.
///
/// An enum's fields are `DeviceType`s. Threads that race for such an element may leave one's tag with
/// another's fields. If those bits are no value, reading them from a GPU is an `invalid-value` error, and
/// `cpu` zeroes them.
#[proc_macro_derive(DeviceType, attributes(isokern_derives))]
pub fn derive_device_type(item: TokenStream) -> TokenStream {
    item::device_type(item.into()).into()
}

/// Lets a `ColumnBuffer` store a struct as one array for each field. The struct needs `DeviceType` or `#[device]` too.
///
/// | For a `Hit` it declares | Which |
/// | --- | --- |
/// | `HitColumns<'_>` | A kernel takes to read. It has a `&[T]` for each field, and `len`, `row` and `slice`. |
/// | `HitColumnsMut<'_>` | A kernel takes to write. It has a `&mut Global<T>` for each field, and `len`, `row`, `set_row` and `slice_mut`. |
/// | `Hit::X`, for a field `x` | Names that column on the host. |
///
/// A field with `#[atomic]` is a `&[Atomic<T>]` in `HitColumnsMut`.
#[proc_macro_derive(Columns, attributes(atomic))]
#[doc(alias("GENERATE_SOA_LAYOUT", "SoA"))]
pub fn derive_columns(item: TokenStream) -> TokenStream {
    item::columns(item.into()).into()
}
