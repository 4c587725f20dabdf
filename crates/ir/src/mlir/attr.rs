//! Reading and making attributes.

use super::{Context, Type, ffi, handle, owned, string_ref};
use crate::ops::{CacheModifier, EvictionPolicy};
use mlir_sys as sys;

handle! { Attr(MlirAttribute), mlirAttributePrint }

unsafe extern "C" {
    fn dotile_cache_policy_parts(policy: sys::MlirAttribute, codes: &mut [u32; 2]);
    fn dotile_layout_parts(layout: sys::MlirAttribute, name: *mut sys::MlirStringRef) -> sys::MlirAttribute;
}

impl Context {
    /// Reports through the context's diagnostics if `text` is no attribute.
    pub fn try_parse_attr(self, text: &str) -> Option<Attr> {
        // The parser reads up to a terminating NUL.
        let terminated = format!("{text}\0");
        Attr::nullable(ffi!(sys::mlirAttributeParseGet(self.0, string_ref(&terminated[..text.len()]))))
    }

    /// An attribute that Dotile itself spells, and so must be right.
    pub fn parse_attr(self, text: &str) -> Attr {
        self.try_parse_attr(text).unwrap_or_else(|| panic!("{text} is not an attribute"))
    }

    pub fn unit(self) -> Attr {
        Attr(ffi!(sys::mlirUnitAttrGet(self.0)))
    }

    pub fn bool(self, value: bool) -> Attr {
        Attr(ffi!(sys::mlirBoolAttrGet(self.0, value.into())))
    }

    pub fn i32(self, value: i64) -> Attr {
        Attr::int(self.int_type(32), value)
    }

    pub fn i64(self, value: i64) -> Attr {
        Attr::int(self.int_type(64), value)
    }

    pub fn string(self, text: &str) -> Attr {
        Attr(ffi!(sys::mlirStringAttrGet(self.0, string_ref(text))))
    }

    pub fn symbol(self, name: &str) -> Attr {
        Attr(ffi!(sys::mlirFlatSymbolRefAttrGet(self.0, string_ref(name))))
    }

    /// `array<i32: ...>`.
    pub fn i32s(self, values: &[i64]) -> Attr {
        let values: Vec<i32> = values.iter().map(|&value| value as i32).collect();
        Attr(ffi!(sys::mlirDenseI32ArrayGet(self.0, values.len() as isize, values.as_ptr())))
    }

    /// `array<i64: ...>`.
    pub fn i64s(self, values: &[i64]) -> Attr {
        Attr(ffi!(sys::mlirDenseI64ArrayGet(self.0, values.len() as isize, values.as_ptr())))
    }

    pub fn array(self, items: &[Attr]) -> Attr {
        let items: Vec<_> = items.iter().map(|item| item.0).collect();
        Attr(ffi!(sys::mlirArrayAttrGet(self.0, items.len() as isize, items.as_ptr())))
    }

    pub fn dictionary(self, entries: &[(&str, Attr)]) -> Attr {
        let entries: Vec<_> = entries.iter().map(|(name, value)| value.with_name(name)).collect();
        Attr(ffi!(sys::mlirDictionaryAttrGet(self.0, entries.len() as isize, entries.as_ptr())))
    }
}

impl Attr {
    /// `value`, wrapped to the width of `ty`.
    pub fn int(ty: Type, value: i64) -> Self {
        let spare = 64 - ty.int_bits().unwrap_or(64).clamp(1, 64);
        Self(ffi!(sys::mlirIntegerAttrGet(ty.0, value << spare >> spare)))
    }

    /// `value`, rounded to `ty`.
    pub fn float(ty: Type, value: f64) -> Self {
        Self(ffi!(sys::mlirFloatAttrDoubleGet(ty.context().0, ty.0, value)))
    }

    /// A number of any integer or float type, or a tensor or vector full of it.
    pub fn number(ty: Type, value: i64) -> Self {
        let element = ty.element();
        let is_float = element.as_scalar().is_some_and(|scalar| scalar.is_float());
        let number = if is_float { Self::float(element, value as f64) } else { Self::int(element, value) };
        if element == ty { number } else { number.splat(ty) }
    }

    pub fn of_type(ty: Type) -> Self {
        Self(ffi!(sys::mlirTypeAttrGet(ty.0)))
    }

    /// The tensor or vector of type `ty` with this element everywhere.
    pub fn splat(self, ty: Type) -> Self {
        Self(ffi!(sys::mlirDenseElementsAttrSplatGet(ty.0, self.0)))
    }

    pub fn context(self) -> Context {
        Context(ffi!(sys::mlirAttributeGetContext(self.0)))
    }

    /// Sign-extended, so that `true` is -1.
    pub fn as_int(self) -> Option<i64> {
        if !ffi!(sys::mlirAttributeIsAInteger(self.0)) {
            return None;
        }
        let fits = Type(ffi!(sys::mlirAttributeGetType(self.0))).int_bits().is_none_or(|bits| (1..=64).contains(&bits));
        fits.then(|| ffi!(sys::mlirIntegerAttrGetValueSInt(self.0)))
    }

    pub fn as_bool(self) -> Option<bool> {
        ffi!(sys::mlirAttributeIsABool(self.0)).then(|| ffi!(sys::mlirBoolAttrGetValue(self.0)))
    }

    pub fn as_float(self) -> Option<f64> {
        ffi!(sys::mlirAttributeIsAFloat(self.0)).then(|| ffi!(sys::mlirFloatAttrGetValueDouble(self.0)))
    }

    /// A string, or the name in a symbol reference.
    pub fn as_string(self) -> Option<String> {
        if ffi!(sys::mlirAttributeIsAFlatSymbolRef(self.0)) {
            return Some(owned(ffi!(sys::mlirFlatSymbolRefAttrGetValue(self.0))));
        }
        ffi!(sys::mlirAttributeIsAString(self.0)).then(|| owned(ffi!(sys::mlirStringAttrGetValue(self.0))))
    }

    pub fn as_type(self) -> Option<Type> {
        ffi!(sys::mlirAttributeIsAType(self.0)).then(|| Type(ffi!(sys::mlirTypeAttrGetValue(self.0))))
    }

    pub fn as_array(self) -> Option<Vec<Attr>> {
        let count = ffi!(sys::mlirAttributeIsAArray(self.0)).then(|| ffi!(sys::mlirArrayAttrGetNumElements(self.0)))?;
        Some((0..count).map(|index| Attr(ffi!(sys::mlirArrayAttrGetElement(self.0, index)))).collect())
    }

    /// The entries of `array<i32: ...>`, `array<i64: ...>`, `[1, 2]` or a dense tensor of integers.
    pub fn as_ints(self) -> Option<Vec<i64>> {
        let entries = || 0..ffi!(sys::mlirDenseArrayGetNumElements(self.0));
        if ffi!(sys::mlirAttributeIsADenseI32Array(self.0)) {
            return Some(entries().map(|index| ffi!(sys::mlirDenseI32ArrayGetElement(self.0, index)).into()).collect());
        }
        if ffi!(sys::mlirAttributeIsADenseI64Array(self.0)) {
            return Some(entries().map(|index| ffi!(sys::mlirDenseI64ArrayGetElement(self.0, index))).collect());
        }
        self.as_array().or_else(|| self.elements())?.into_iter().map(Attr::as_int).collect()
    }

    pub fn as_dictionary(self) -> Option<Vec<(String, Attr)>> {
        let is_dictionary = ffi!(sys::mlirAttributeIsADictionary(self.0));
        let count = is_dictionary.then(|| ffi!(sys::mlirDictionaryAttrGetNumElements(self.0)))?;
        Some((0..count).map(|index| Self::named(ffi!(sys::mlirDictionaryAttrGetElement(self.0, index)))).collect())
    }

    /// One entry of a dictionary.
    pub fn get(self, key: &str) -> Option<Attr> {
        let is_dictionary = ffi!(sys::mlirAttributeIsADictionary(self.0));
        is_dictionary
            .then(|| ffi!(sys::mlirDictionaryAttrGetElementByName(self.0, string_ref(key))))
            .and_then(Attr::nullable)
    }

    /// The one element of a dense tensor that is the same everywhere.
    pub fn splat_value(self) -> Option<Attr> {
        let is_splat = ffi!(sys::mlirAttributeIsADenseElements(self.0) && sys::mlirDenseElementsAttrIsSplat(self.0));
        is_splat.then(|| Attr(ffi!(sys::mlirDenseElementsAttrGetSplatValue(self.0))))
    }

    /// How many elements a dense tensor has.
    pub fn dense_length(self) -> Option<usize> {
        let is_dense = ffi!(sys::mlirAttributeIsADenseElements(self.0));
        is_dense.then(|| ffi!(sys::mlirElementsAttrGetNumElements(self.0)) as usize)
    }

    /// The elements of a dense tensor of a size that Dotile takes, row-major.
    pub fn elements(self) -> Option<Vec<Attr>> {
        let is_dense = ffi!(sys::mlirAttributeIsADenseElements(self.0));
        let shape = is_dense.then(|| Type(ffi!(sys::mlirAttributeGetType(self.0))))?.as_tensor()?.shape;
        let count = ffi!(sys::mlirElementsAttrGetNumElements(self.0)) as u64;
        let element = |mut flat: u64| {
            let mut place = vec![0; shape.len()];
            for (coordinate, &extent) in place.iter_mut().zip(&shape).rev() {
                (*coordinate, flat) = (flat % extent as u64, flat / extent as u64);
            }
            Attr(ffi!(sys::mlirElementsAttrGetValue(self.0, place.len() as isize, place.as_mut_ptr())))
        };
        (count <= dotile_layout::Shape::MAX_ELEMENTS.into()).then(|| (0..count).map(element).collect())
    }

    pub(crate) fn as_cache_policy(self) -> Option<(CacheModifier, EvictionPolicy)> {
        let mut codes = [0; 2];
        ffi!(dotile_cache_policy_parts(self.0, &mut codes));
        CacheModifier::from_code(codes[0].into()).zip(EvictionPolicy::from_code(codes[1].into()))
    }

    /// A layout's name, such as `ttg.blocked`, and the dictionary of its fields.
    pub(crate) fn layout_parts(self) -> Option<(String, Attr)> {
        let mut name = string_ref("");
        Attr::nullable(ffi!(dotile_layout_parts(self.0, &raw mut name))).map(|fields| (owned(name), fields))
    }

    pub(super) fn named(entry: sys::MlirNamedAttribute) -> (String, Attr) {
        (owned(ffi!(sys::mlirIdentifierStr(entry.name))), Attr(entry.attribute))
    }

    pub(super) fn with_name(self, name: &str) -> sys::MlirNamedAttribute {
        ffi!(sys::mlirNamedAttributeGet(sys::mlirIdentifierGet(self.context().0, string_ref(name)), self.0))
    }
}
