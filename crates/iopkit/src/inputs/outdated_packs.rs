//! Recognises unedited copies of the pack specifications of release 0.2.0.

use std::hash::Hasher;
use std::path::Path;

use fnv::FnvHasher;
use iopkit_spec::Source;

use super::packs::Pack;
use super::project::MANIFEST;

/// For each pack, the FNV-1a digest of the texts of its `.iop` files, concatenated in sorted order.
const RELEASED_DIGESTS: [u64; 3] = [0xbac1_c21c_99fa_376b, 0xb015_89a3_038c_c809, 0xd72a_93a2_59e5_dca6];

/// Returns the instructions for switching to the built-in pack, if `sources` are an outdated copy of it.
pub fn describe_outdated_copy(sources: &[Source]) -> Option<String> {
    // Git may have converted the line endings.
    let mut texts: Vec<String> = sources.iter().map(|source| source.text.replace("\r\n", "\n")).collect();
    texts.sort_unstable();
    let mut hasher = FnvHasher::default();
    texts.iter().for_each(|text| hasher.write(text.as_bytes()));
    let entry = sources.first().filter(|_| RELEASED_DIGESTS.contains(&hasher.finish()))?;
    let name = Path::new(entry.path.as_str()).file_stem()?.to_str()?;
    let pack = Pack::find(name).ok().filter(|pack| !texts.iter().all(|text| pack.has_file_with(text)))?;
    Some(format!(
        "{} is an unedited copy of the {name} pack of iopkit 0.2.0, and lacks later corrections; to use the \
         built-in pack, replace `spec = \"{}\"` with `pack = \"{name}\"` in {MANIFEST}",
        entry.path,
        pack.entry()
    ))
}
