//! The file of a plan, in the making.

use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use rustc_hash::FxHashMap;

use super::mapping::Mapping;
use super::protocol::{Field, List, Plan, Shape, Step};
use super::types::{Kind, Type};

pub struct Tables {
    /// Words keep every list aligned. The padding of structures stays uninitialised.
    words: Vec<MaybeUninit<u64>>,
    paths: FxHashMap<Vec<Step>, List<Step>>,
    shapes: FxHashMap<(usize, List<Shape>, Vec<Field>), List<Shape>>,
}

impl Tables {
    pub fn new() -> Tables {
        let words = vec![MaybeUninit::uninit(); size_of::<Plan>().div_ceil(8)];
        Tables { words, paths: FxHashMap::default(), shapes: FxHashMap::default() }
    }

    pub fn add<T: Copy>(&mut self, items: &[T]) -> List<T> {
        const { assert!(align_of::<T>() <= 8) };
        let start = self.words.len();
        self.words.resize(start + size_of_val(items).div_ceil(8), MaybeUninit::uninit());
        // SAFETY: there is room from `start` on, and it is aligned.
        unsafe {
            self.words[start..].as_mut_ptr().cast::<T>().copy_from(items.as_ptr(), items.len())
        };
        let offset = u32::try_from(8 * start).expect("a plan is smaller than 4 GiB");
        List { offset, len: items.len() as u32, item: PhantomData }
    }

    pub fn path(&mut self, steps: &[Step]) -> List<Step> {
        self.paths.get(steps).copied().unwrap_or_else(|| {
            let list = self.add(steps);
            self.paths.insert(steps.to_vec(), list);
            list
        })
    }

    pub fn shape(&mut self, ty: &Type) -> List<Shape> {
        let (mut element, mut fields) = (List::default(), Vec::new());
        match &ty.kind {
            Kind::Array { element: inner, .. } if inner.size > 0 => element = self.shape(inner),
            _ if ty.size == 0 => return List::default(),
            Kind::Record(record) if !record.is_union => {
                // An empty base shares its offset with the next field.
                let is_empty = |ty: &Type| ty.size == 1 && ty.record().is_some();
                for field in
                    record.fields.iter().filter(|it| it.bits.is_none() && !is_empty(&it.ty))
                {
                    fields.push(Field { offset: field.offset, shape: self.shape(&field.ty) });
                }
                fields.sort_by_key(|field| field.offset);
            }
            _ => {}
        }
        let key = (ty.size, element, fields);
        self.shapes.get(&key).copied().unwrap_or_else(|| {
            let fields = self.add(&key.2);
            let list = self.add(&[Shape { size: ty.size, element, fields }]);
            self.shapes.insert(key, list);
            list
        })
    }

    pub fn write(self, plan: Plan, file: &File) -> io::Result<()> {
        let mapping = Mapping::create(file, 8 * self.words.len())?;
        // SAFETY: the mapping is that long and page-aligned, and the first words are the plan's.
        unsafe {
            mapping
                .start
                .cast::<MaybeUninit<u64>>()
                .copy_from(self.words.as_ptr(), self.words.len());
            mapping.start.cast::<Plan>().write(plan);
        }
        Ok(())
    }
}
