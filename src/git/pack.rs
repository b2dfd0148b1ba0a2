//! Writing many objects as one pack and its index, as gitformat-pack(5) describes them.

use std::io::{BufWriter, Write};

use anyhow::Result;
use gix::{
    ObjectId,
    objs::Kind,
    odb::pack::data::{self, entry::Header},
};
use tempfile::NamedTempFile;

use super::batch::{Deflater, Object, Staging};
use crate::threads;

/// How many objects are compressed before any is written, which bounds the memory used.
const ROUND: usize = 8192;

/// Offsets from here on are in a table of their own.
const LARGE: u64 = 1 << 31;

struct Entry {
    id: ObjectId,
    crc: u32,
    offset: u64,
}

pub fn write(objects: &[Object], staging: &mut Staging) -> Result<()> {
    let mut entries = Vec::with_capacity(objects.len());
    let (pack, checksum) = checksummed(staging, |out| {
        let header = data::header::encode(data::Version::V2, objects.len().try_into()?);
        out.write_all(&header)?;
        let mut offset = header.len() as u64;
        for round in objects.chunks(ROUND) {
            for (object, bytes) in
                round.iter().zip(threads::share(round, threads::for_computing(round.len()), encode)?)
            {
                out.write_all(&bytes)?;
                entries.push(Entry { id: object.id, crc: crc32fast::hash(&bytes), offset });
                offset += bytes.len() as u64;
            }
        }
        Ok(())
    })?;
    entries.sort_unstable_by_key(|entry| entry.id);
    let (index, _) = checksummed(staging, |out| write_index(&entries, checksum, out))?;
    // Readers look for the index, so it comes last.
    staging.add(pack, &format!("pack-{checksum}.pack"));
    staging.add(index, &format!("pack-{checksum}.idx"));
    Ok(())
}

/// A file that ends with the hash of the rest.
fn checksummed(
    staging: &mut Staging,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<(NamedTempFile, ObjectId)> {
    let file = staging.create("pack", "tmp_pack_")?;
    let hashing = gix::hash::io::Write::new(file, staging.repo.gix().object_hash());
    let mut out = BufWriter::with_capacity(1 << 18, hashing);
    fill(&mut out)?;
    let gix::hash::io::Write { hash, inner: mut file } =
        out.into_inner().map_err(|error| error.into_error())?;
    let checksum = hash.try_finalize()?;
    file.write_all(checksum.as_bytes())?;
    Ok((file, checksum))
}

fn encode(objects: &[Object]) -> Result<Vec<Vec<u8>>> {
    let mut deflater = Deflater::default();
    let encode = |object: &Object| {
        let header = match object.kind {
            Kind::Blob => Header::Blob,
            Kind::Tree => Header::Tree,
            Kind::Commit => Header::Commit,
            Kind::Tag => Header::Tag,
        };
        let mut bytes = Vec::new();
        header.write_to(object.data.len() as u64, &mut bytes)?;
        deflater.append(&object.data, object.is_worth_compressing, &mut bytes)?;
        Ok(bytes)
    };
    objects.iter().map(encode).collect()
}

fn write_index(entries: &[Entry], pack: ObjectId, out: &mut dyn Write) -> Result<()> {
    out.write_all(b"\xfftOc\0\0\0\x02")?;
    for first in 0..=u8::MAX {
        let up_to = entries.partition_point(|entry| entry.id.first_byte() <= first);
        out.write_all(&u32::try_from(up_to)?.to_be_bytes())?;
    }
    entries.iter().try_for_each(|entry| out.write_all(entry.id.as_bytes()))?;
    entries.iter().try_for_each(|entry| out.write_all(&entry.crc.to_be_bytes()))?;
    let mut large = Vec::new();
    for &Entry { offset, .. } in entries {
        let slot = if offset < LARGE { offset } else { LARGE + large.len() as u64 };
        large.extend((offset >= LARGE).then_some(offset));
        out.write_all(&u32::try_from(slot)?.to_be_bytes())?;
    }
    large.iter().try_for_each(|offset| out.write_all(&offset.to_be_bytes()))?;
    Ok(out.write_all(pack.as_bytes())?)
}
