//! The parts of an executable or a library besides its debugging information.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gimli::{BaseAddresses, CfaRule, CieOrFde, EhFrame, LittleEndian, RegisterRule, UnwindSection};
use object::read::elf::ElfFile64;
use object::{
    CompressionFormat, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
    SectionKind, SymbolKind,
};
use rustc_hash::FxHashMap;

use super::Failure;
use super::protocol::{Slot, Unwind};

pub struct Elf<'a> {
    file: ElfFile64<'a, object::LittleEndian>,
    /// The file that has the symbols and the debugging information, if that is another.
    debug: Option<ElfFile64<'a, object::LittleEndian>>,
}

/// The symbol of a function.
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub is_global: bool,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Elf<'a>, Failure> {
        Ok(Elf { file: ElfFile64::parse(bytes)?, debug: None })
    }

    /// The contents of the file that `.gnu_debuglink` names, if it lies beside `path`.
    pub fn read_debug_file(&self, path: &Path) -> Option<Vec<u8>> {
        let (name, checksum) = self.file.gnu_debuglink().ok()??;
        let name = Path::new(std::ffi::OsStr::from_bytes(name)).file_name()?;
        let files = [path.with_file_name(name), path.with_file_name(".debug").join(name)];
        files.iter().flat_map(std::fs::read).find(|bytes| {
            let mut found = flate2::Crc::new();
            found.update(bytes);
            found.sum() == checksum
        })
    }

    /// Takes the symbols and the debugging information from `bytes`.
    pub fn use_debug_file(&mut self, bytes: &'a [u8]) -> Result<(), Failure> {
        self.debug = Some(ElfFile64::parse(bytes)?);
        Ok(())
    }

    fn described(&self) -> &ElfFile64<'a, object::LittleEndian> {
        self.debug.as_ref().unwrap_or(&self.file)
    }

    /// Whether it is not position-independent.
    pub fn has_fixed_addresses(&self) -> bool {
        self.file.kind() == object::ObjectKind::Executable
    }

    /// Whether it names a dynamic loader, which is what brings the probe in.
    pub fn is_dynamic(&self) -> bool {
        self.file.section_by_name(".interp").is_some()
    }

    /// Whether it brings a `malloc` of its own, which the probe cannot stand in front of.
    pub fn has_allocator(&self) -> bool {
        self.is_dynamic()
            && self.file.dynamic_symbols().any(|it| it.is_definition() && it.name() == Ok("malloc"))
    }

    /// The contents of a section of debugging information, or nothing if there is none.
    pub fn section(&self, name: &str) -> Result<Cow<'a, [u8]>, Failure> {
        let Some(section) = self.described().section_by_name(name) else {
            return Ok(Cow::default());
        };
        let stored = section.compressed_data()?;
        let mut plain = Vec::new();
        match stored.format {
            CompressionFormat::None => return Ok(stored.data.into()),
            CompressionFormat::Zlib => {
                flate2::read::ZlibDecoder::new(stored.data).read_to_end(&mut plain)?;
            }
            _ => plain = zstd::decode_all(stored.data)?,
        }
        Ok(plain.into())
    }

    /// The sections of code, by address.
    pub fn code(&self) -> BTreeMap<u64, &'a [u8]> {
        let text = self.file.sections().filter(|section| section.kind() == SectionKind::Text);
        text.filter_map(|section| Some((section.address(), section.data().ok()?))).collect()
    }

    pub fn functions(&self) -> BTreeMap<u64, Symbol<'a>> {
        let defined = self
            .described()
            .symbols()
            .filter(|it| it.kind() == SymbolKind::Text && it.is_definition());
        let mut functions = BTreeMap::new();
        for symbol in defined {
            let name = symbol.name().unwrap_or_default();
            let name = name.strip_suffix(".localalias").unwrap_or(name);
            functions.insert(symbol.address(), Symbol { name, is_global: symbol.is_global() });
        }
        functions
    }

    /// The address and the code of the function that has this name, among others.
    pub fn function(&self, name: &str) -> Option<(u64, &'a [u8])> {
        let symbol = self.file.symbols().find(|it| it.is_definition() && it.name() == Ok(name))?;
        let section = self.file.section_by_index(symbol.section_index()?).ok()?;
        Some((symbol.address(), section.data_range(symbol.address(), symbol.size()).ok()??))
    }

    pub fn entry(&self) -> u64 {
        self.file.entry()
    }

    /// For each variable that a library defines and another file may take over, the entry of the
    /// global offset table that tells where it ended up.
    pub fn redirections(&self) -> FxHashMap<u64, u64> {
        let Some(symbols) = self.file.dynamic_symbol_table() else { return FxHashMap::default() };
        let Some(table) = self.file.section_by_name(".got") else { return FxHashMap::default() };
        let table = table.address()..table.address() + table.size();
        let relocations = self.file.dynamic_relocations().into_iter().flatten();
        let redirection = |(entry, relocation): (u64, object::Relocation)| {
            let RelocationTarget::Symbol(index) = relocation.target() else { return None };
            let symbol = symbols.symbol_by_index(index).ok()?;
            let is_variable = symbol.is_definition() && symbol.kind() == SymbolKind::Data;
            (is_variable && table.contains(&entry)).then_some((symbol.address(), entry))
        };
        relocations.filter_map(redirection).collect()
    }

    /// The rules of `.eh_frame` that need only `rsp` and `rbp`, in order of address.
    pub fn unwinding(&self) -> Result<Vec<Unwind>, Failure> {
        let Some(section) = self.file.section_by_name(".eh_frame") else { return Ok(Vec::new()) };
        let frames = EhFrame::new(section.data()?, LittleEndian);
        let bases = BaseAddresses::default().set_eh_frame(section.address());
        let mut context = gimli::UnwindContext::new();
        let mut rules = BTreeMap::new();
        let mut entries = frames.entries(&bases);
        while let Some(entry) = entries.next()? {
            let CieOrFde::Fde(function) = entry else { continue };
            let function = function.parse(EhFrame::cie_from_offset)?;
            rules.entry(function.end_address()).or_insert((Slot::Unknown, Slot::Unknown));
            let mut rows = function.rows(&frames, &bases, &mut context)?;
            while let Ok(Some(row)) = rows.next_row() {
                let frame = match *row.cfa() {
                    CfaRule::RegisterAndOffset { register, offset } => slot(register, offset),
                    CfaRule::Expression(_) => Slot::Unknown,
                };
                let rbp = match row.register(gimli::X86_64::RBP) {
                    Some(RegisterRule::Offset(offset)) => Slot::Frame(offset as i32),
                    _ => Slot::Unknown,
                };
                rules.insert(row.start_address(), (frame, rbp));
            }
        }
        let rule = |(start, (frame, rbp))| Unwind { start: start as usize, frame, rbp };
        Ok(rules.into_iter().map(rule).collect())
    }
}

/// The address that is `offset` from the one in `register`.
pub fn slot(register: gimli::Register, offset: i64) -> Slot {
    match (register, i32::try_from(offset)) {
        (gimli::X86_64::RSP, Ok(offset)) => Slot::Rsp(offset),
        (gimli::X86_64::RBP, Ok(offset)) => Slot::Rbp(offset),
        _ => Slot::Unknown,
    }
}
