//! The debugging information that `-gsplit-dwarf` leaves in `.dwo` files, or that `dwp` packs.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gimli::{Dwarf, DwarfPackageSections, DwarfSections, DwoId, SectionId};
use rustc_hash::FxHashMap;

use super::Failure;
use super::dwarf::{Reader, reader};
use super::elf::Elf;

/// The files that the skeleton units of one executable or library stand for.
#[derive(Default)]
pub struct Split {
    package: Option<DwarfPackageSections<Vec<u8>>>,
    objects: FxHashMap<DwoId, DwarfSections<Vec<u8>>>,
}

impl Split {
    /// Reads those of the files that are there, for the `dwarf` of the file at `path`.
    pub fn load(dwarf: &Dwarf<Reader<'_>>, path: &Path) -> Result<Split, Failure> {
        let mut split = Split::default();
        if let Ok(bytes) = fs::read(path.with_added_extension("dwp")) {
            let elf = Elf::parse(&bytes)?;
            split.package = Some(DwarfPackageSections::load(|id| section(&elf, id))?);
            return Ok(split);
        }
        let as_path = |text: Reader<'_>| Path::new(OsStr::from_bytes(text.slice())).to_owned();
        for header in dwarf.units() {
            let unit = dwarf.unit(header?)?;
            let (Some(id), Some(name)) = (unit.dwo_id, unit.dwo_name()?) else { continue };
            let name = as_path(dwarf.attr_string(&unit, name)?);
            // The folder of the build may have moved since.
            let folders = [unit.comp_dir.map(as_path), path.parent().map(Path::to_owned)];
            let mut files = folders.into_iter().flatten().map(|folder| folder.join(&name));
            if let Some(file) = files.find(|file| file.is_file()) {
                let bytes = fs::read(file)?;
                let elf = Elf::parse(&bytes)?;
                split.objects.insert(id, DwarfSections::load(|id| section(&elf, id))?);
            }
        }
        Ok(split)
    }

    /// The unit that `skeleton` stands for, unless it is missing or from another build.
    pub fn unit<'a>(
        &'a self,
        parent: &Dwarf<Reader<'a>>,
        skeleton: &gimli::Unit<Reader<'a>>,
    ) -> Option<(Dwarf<Reader<'a>>, gimli::Unit<Reader<'a>>)> {
        let id = skeleton.dwo_id?;
        let dwarf = match &self.package {
            Some(package) => {
                package.borrow(|it| reader(it), reader(&[])).ok()?.find_cu(id, parent).ok()??
            }
            None => {
                let mut dwarf = self.objects.get(&id)?.borrow(|it| reader(it));
                dwarf.make_dwo(parent);
                dwarf
            }
        };
        let mut units = dwarf.units().map_while(|header| dwarf.unit(header.ok()?).ok());
        let mut unit = units.find(|unit| unit.dwo_id == Some(id))?;
        unit.copy_relocated_attributes(skeleton);
        Some((dwarf, unit))
    }
}

fn section(elf: &Elf<'_>, id: SectionId) -> Result<Vec<u8>, Failure> {
    id.dwo_name().map_or(Ok(Vec::new()), |name| Ok(elf.section(name)?.into_owned()))
}
