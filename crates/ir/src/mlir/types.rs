//! Reading and making types.

use super::{Attr, CACHE, Context, ffi, handle, string_ref};
use crate::{MemDescType, TensorType};
use dotile_target::Scalar;
use mlir_sys as sys;
use std::mem::MaybeUninit;

handle! { Type(MlirType), mlirTypePrint }

#[repr(C)]
struct MemDescParts {
    shape: *const i64,
    alloc_shape: *const i64,
    rank: usize,
    alloc_rank: usize,
    element: sys::MlirType,
    encoding: sys::MlirAttribute,
    space: sys::MlirAttribute,
    is_mutable: bool,
}

unsafe extern "C" {
    fn dotile_pointer_get(pointee: sys::MlirType) -> sys::MlirType;
    fn dotile_pointer_parts(ty: sys::MlirType, address_space: *mut i32) -> sys::MlirType;
    fn dotile_type_is_token(ty: sys::MlirType) -> bool;
    fn dotile_memdesc_get(parts: *const MemDescParts) -> sys::MlirType;
    fn dotile_memdesc_parts(ty: sys::MlirType, parts: *mut MemDescParts) -> bool;
}

impl Context {
    /// A type that Dotile itself spells, and so must be right.
    pub fn parse_type(self, text: &str) -> Type {
        // The parser reads up to a terminating NUL.
        let terminated = format!("{text}\0");
        let parsed = ffi!(sys::mlirTypeParseGet(self.0, string_ref(&terminated[..text.len()])));
        Type::nullable(parsed).unwrap_or_else(|| panic!("{text} is not a type"))
    }

    pub fn int_type(self, bits: u32) -> Type {
        Type(ffi!(sys::mlirIntegerTypeGet(self.0, bits)))
    }

    pub fn scalar_type(self, scalar: Scalar) -> Type {
        let get = match scalar {
            Scalar::F8E4M3FN => sys::mlirFloat8E4M3FNTypeGet,
            Scalar::F8E5M2 => sys::mlirFloat8E5M2TypeGet,
            Scalar::F8E4M3FNUZ => sys::mlirFloat8E4M3FNUZTypeGet,
            Scalar::F8E5M2FNUZ => sys::mlirFloat8E5M2FNUZTypeGet,
            Scalar::F16 => sys::mlirF16TypeGet,
            Scalar::BF16 => sys::mlirBF16TypeGet,
            Scalar::F32 => sys::mlirF32TypeGet,
            Scalar::F64 => sys::mlirF64TypeGet,
            integer => return self.int_type(integer.bits()),
        };
        Type(ffi!(get(self.0)))
    }

    pub fn function_type(self, inputs: &[Type], results: &[Type]) -> Type {
        let (inputs, results) = (raw(inputs), raw(results));
        let (input_count, result_count) = (inputs.len() as isize, results.len() as isize);
        Type(ffi!(sys::mlirFunctionTypeGet(self.0, input_count, inputs.as_ptr(), result_count, results.as_ptr())))
    }

    pub fn llvm_pointer_type(self, address_space: u32) -> Type {
        Type(ffi!(sys::mlirLLVMPointerTypeGet(self.0, address_space)))
    }

    pub fn llvm_struct_type(self, fields: &[Type]) -> Type {
        Type(ffi!(sys::mlirLLVMStructTypeLiteralGet(self.0, fields.len() as isize, raw(fields).as_ptr(), false)))
    }

    pub fn llvm_function_type(self, inputs: &[Type], result: Option<Type>) -> Type {
        let result = result.map_or_else(|| ffi!(sys::mlirLLVMVoidTypeGet(self.0)), |ty| ty.0);
        Type(ffi!(sys::mlirLLVMFunctionTypeGet(result, inputs.len() as isize, raw(inputs).as_ptr(), false)))
    }
}

pub(super) fn raw(types: &[Type]) -> Vec<sys::MlirType> {
    types.iter().map(|ty| ty.0).collect()
}

impl Type {
    pub fn context(self) -> Context {
        Context(ffi!(sys::mlirTypeGetContext(self.0)))
    }

    pub fn as_scalar(self) -> Option<Scalar> {
        let find = || Scalar::ALL.into_iter().find(|&scalar| self.context().scalar_type(scalar) == self);
        CACHE.with(|cache| cache.scalars.get(self, find))
    }

    /// The width of any integer type.
    pub fn int_bits(self) -> Option<u32> {
        ffi!(sys::mlirTypeIsAInteger(self.0)).then(|| ffi!(sys::mlirIntegerTypeGetWidth(self.0)))
    }

    pub fn is_index(self) -> bool {
        ffi!(sys::mlirTypeIsAIndex(self.0))
    }

    pub fn is_token(self) -> bool {
        ffi!(dotile_type_is_token(self.0))
    }

    pub fn is_tensor(self) -> bool {
        ffi!(sys::mlirTypeIsARankedTensor(self.0))
    }

    /// What a `!tt.ptr` points to, and its address space.
    pub fn as_pointer(self) -> Option<(Type, i32)> {
        let mut address_space = 0;
        Type::nullable(ffi!(dotile_pointer_parts(self.0, &raw mut address_space))).map(|ty| (ty, address_space))
    }

    pub fn pointee(self) -> Option<Type> {
        self.as_pointer().map(|(pointee, _)| pointee)
    }

    /// `!tt.ptr<self>`.
    pub fn pointer(self) -> Type {
        Type(ffi!(dotile_pointer_get(self.0)))
    }

    /// `vector<length x self>`, or `self` for a length of 1.
    pub fn vector(self, length: usize) -> Type {
        let extent = length as i64;
        if length == 1 { self } else { Type(ffi!(sys::mlirVectorTypeGet(1, &raw const extent, self.0))) }
    }

    /// The length of a one-dimensional vector.
    pub fn vector_length(self) -> Option<usize> {
        let is_flat = ffi!(sys::mlirTypeIsAVector(self.0) && sys::mlirShapedTypeGetRank(self.0) == 1);
        is_flat.then(|| ffi!(sys::mlirShapedTypeGetDimSize(self.0, 0)) as usize)
    }

    /// The element type of a tensor or vector; otherwise the type itself.
    pub fn element(self) -> Type {
        if ffi!(sys::mlirTypeIsAShaped(self.0)) { Type(ffi!(sys::mlirShapedTypeGetElementType(self.0))) } else { self }
    }

    pub fn as_tensor(self) -> Option<TensorType> {
        self.is_tensor().then(|| {
            let rank = ffi!(sys::mlirShapedTypeGetRank(self.0)) as isize;
            TensorType {
                shape: (0..rank).map(|dim| ffi!(sys::mlirShapedTypeGetDimSize(self.0, dim))).collect(),
                element: self.element(),
                encoding: Attr::nullable(ffi!(sys::mlirRankedTensorTypeGetEncoding(self.0))),
            }
        })
    }

    pub fn as_memdesc(self) -> Option<MemDescType> {
        let mut parts = MaybeUninit::<MemDescParts>::uninit();
        if !ffi!(dotile_memdesc_parts(self.0, parts.as_mut_ptr())) {
            return None;
        }
        // SAFETY: the call filled `parts`.
        let parts = unsafe { parts.assume_init() };
        // SAFETY: each array has as many entries as its rank says.
        let extents = |first: *const i64, rank| (0..rank).map(|dim| unsafe { *first.add(dim) }).collect();
        Some(MemDescType {
            shape: extents(parts.shape, parts.rank),
            element: Type(parts.element),
            encoding: Attr(parts.encoding),
            space: Attr(parts.space),
            is_mutable: parts.is_mutable,
            alloc_shape: extents(parts.alloc_shape, parts.alloc_rank),
        })
    }

    /// The inputs and results of a function type.
    pub fn as_function(self) -> Option<(Vec<Type>, Vec<Type>)> {
        ffi!(sys::mlirTypeIsAFunction(self.0)).then(|| {
            let inputs = 0..ffi!(sys::mlirFunctionTypeGetNumInputs(self.0));
            let results = 0..ffi!(sys::mlirFunctionTypeGetNumResults(self.0));
            (
                inputs.map(|index| Type(ffi!(sys::mlirFunctionTypeGetInput(self.0, index)))).collect(),
                results.map(|index| Type(ffi!(sys::mlirFunctionTypeGetResult(self.0, index)))).collect(),
            )
        })
    }
}

impl TensorType {
    pub fn ty(&self) -> Type {
        let encoding = self.encoding.map_or_else(|| ffi!(sys::mlirAttributeGetNull()), |attr| attr.0);
        let rank = self.shape.len() as isize;
        Type(ffi!(sys::mlirRankedTensorTypeGet(rank, self.shape.as_ptr(), self.element.0, encoding)))
    }
}

impl MemDescType {
    pub fn ty(&self) -> Type {
        let parts = MemDescParts {
            shape: self.shape.as_ptr(),
            alloc_shape: self.alloc_shape.as_ptr(),
            rank: self.shape.len(),
            alloc_rank: self.alloc_shape.len(),
            element: self.element.0,
            encoding: self.encoding.0,
            space: self.space.0,
            is_mutable: self.is_mutable,
        };
        Type(ffi!(dotile_memdesc_get(&raw const parts)))
    }
}
