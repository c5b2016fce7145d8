//! Each number type defines its operators on references; the owned forms follow from those.

macro_rules! owned_operators {
    ($type:ty: $($trait:ident $method:ident $assign_trait:ident $assign:ident),*) => {$(
        impl std::ops::$trait<$type> for $type {
            type Output = $type;
            #[inline]
            fn $method(self, other: $type) -> $type {
                std::ops::$trait::$method(&self, &other)
            }
        }
        impl std::ops::$trait<&$type> for $type {
            type Output = $type;
            #[inline]
            fn $method(self, other: &$type) -> $type {
                std::ops::$trait::$method(&self, other)
            }
        }
        impl std::ops::$trait<$type> for &$type {
            type Output = $type;
            #[inline]
            fn $method(self, other: $type) -> $type {
                std::ops::$trait::$method(self, &other)
            }
        }
        impl<T: std::borrow::Borrow<$type>> std::ops::$assign_trait<T> for $type {
            #[inline]
            fn $assign(&mut self, other: T) {
                *self = std::ops::$trait::$method(&*self, other.borrow());
            }
        }
    )*};
}

macro_rules! ring_operators {
    ($type:ty) => {
        owned_operators!($type:
            Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign);

        impl std::ops::Neg for $type {
            type Output = $type;
            #[inline]
            fn neg(self) -> $type {
                -&self
            }
        }
        impl std::iter::Sum for $type {
            fn sum<I: Iterator<Item = $type>>(parts: I) -> $type {
                parts.fold(<$type>::default(), |total, part| total + part)
            }
        }
    };
}

/// Numbers are stored as their decimal text, which every reader of JSON keeps exact.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
            }
        }
        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
