//! Writing git objects and moving a ref to them, so that both survive a power cut.
//!
//! Loose objects are written by hand for safety's sake. Gix syncs none, and gives each its final name at
//! once, so a power cut would leave an empty file that git then takes for the object.

use std::{
    collections::BTreeSet,
    fs,
    io::{BufWriter, IntoInnerError, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gix::{
    ObjectId,
    objs::{Kind, WriteTo},
    odb::pack::data::{self, entry::Header},
    zlib::{
        Compression, Status,
        stream::deflate::{Compress, FlushCompress},
    },
};
use tempfile::NamedTempFile;

use super::{
    Repo,
    durable::{sync_files, sync_paths},
    objects::own_commit,
};
use crate::hash::Oid;

/// From this many objects on, one pack is cheaper than a file for each.
const PACK_FROM: usize = 100;

struct Unwritten {
    id: ObjectId,
    kind: Kind,
    data: Vec<u8>,
    /// Trees and the index are mostly random ids, which hardly shrink, and every command reads them.
    is_worth_compressing: bool,
}

/// Objects that are in memory until [`Batch::publish`].
pub struct Batch<'a> {
    repo: &'a Repo,
    objects: Vec<Unwritten>,
}

impl<'a> Batch<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, objects: Vec::new() }
    }

    pub fn blob(&mut self, data: Vec<u8>, is_worth_compressing: bool) -> Result<ObjectId> {
        self.add(Kind::Blob, data, is_worth_compressing)
    }

    pub fn object(&mut self, object: &impl WriteTo) -> Result<ObjectId> {
        let mut data = Vec::new();
        object.write_to(&mut data)?;
        self.add(object.kind(), data, false)
    }

    pub fn commit(&mut self, tree: ObjectId, parents: &[Oid], generation: i64, message: &str) -> Result<Oid> {
        self.object(&own_commit(Oid(tree), parents, generation, message)).map(Oid)
    }

    pub(super) fn add(&mut self, kind: Kind, data: Vec<u8>, is_worth_compressing: bool) -> Result<ObjectId> {
        let id = gix::objs::compute_hash(self.repo.gix().object_hash(), kind, &data)?;
        self.objects.push(Unwritten { id, kind, data, is_worth_compressing });
        Ok(id)
    }

    /// Write the objects, and move a ref from `old` to `new`. Returns false if it was not at `old`.
    pub fn publish(self, name: &str, old: Option<Oid>, new: Oid) -> Result<bool> {
        self.publish_with(name, old, new, &[])
    }

    /// `written` are objects that `new` needs too, which are in the repository but under no ref yet.
    pub(super) fn publish_with(
        mut self,
        name: &str,
        old: Option<Oid>,
        new: Oid,
        written: &[Oid],
    ) -> Result<bool> {
        let mut seen = gix::hashtable::HashSet::default();
        self.objects.retain(|object| seen.insert(object.id));
        let hash = self.repo.gix().object_hash();
        self.repo.despite_pruning(|| {
            if self.objects.len() >= PACK_FROM {
                let _kept = self.repo.add_pack(|out| write_pack(&self.objects, hash, out))?;
                return self.repo.publish(name, old, new, written);
            }
            self.write_loose()?;
            let own = self.objects.iter().map(|object| Oid(object.id));
            self.repo.publish(name, old, new, &Vec::from_iter(own.chain(written.iter().copied())))
        })
    }

    fn write_loose(&self) -> Result<()> {
        let mut staging = Staging { repo: self.repo, files: Vec::new(), dirs: BTreeSet::new() };
        let mut deflater = Deflater::default();
        for object in &self.objects {
            let header = gix::objs::encode::loose_header(object.kind, object.data.len() as u64);
            let mut compressed = Vec::new();
            // A small file takes a block of the disk either way, and packing compresses it later.
            let compress = object.is_worth_compressing && object.data.len() > 4096;
            deflater.append(&[&header[..], &object.data].concat(), compress, &mut compressed)?;
            let hex = object.id.to_string();
            let (dir, name) = hex.split_at(2);
            let mut file = staging.create(dir)?;
            file.write_all(&compressed)?;
            staging.add(file, name);
        }
        staging.finish()
    }
}

/// The objects one after another, as gitformat-pack(5) describes it.
fn write_pack(objects: &[Unwritten], hash: gix::hash::Kind, out: &mut dyn Write) -> Result<()> {
    let mut pack = BufWriter::with_capacity(1 << 16, gix::hash::io::Write::new(out, hash));
    pack.write_all(&data::header::encode(data::Version::V2, objects.len().try_into()?))?;
    let mut deflater = Deflater::default();
    for object in objects {
        let header = match object.kind {
            Kind::Blob => Header::Blob,
            Kind::Tree => Header::Tree,
            Kind::Commit => Header::Commit,
            Kind::Tag => Header::Tag,
        };
        header.write_to(object.data.len() as u64, &mut pack)?;
        deflater.append(&object.data, object.is_worth_compressing, &mut pack)?;
    }
    let written = pack.into_inner().map_err(IntoInnerError::into_error)?;
    Ok(written.inner.write_all(written.hash.try_finalize()?.as_bytes())?)
}

/// Makes zlib streams. It is worth reusing: making a compressor costs more than compressing a record.
#[derive(Default)]
struct Deflater {
    storing: Option<Compress>,
    compressing: Option<Compress>,
}

impl Deflater {
    fn append(&mut self, data: &[u8], compress: bool, out: &mut impl Write) -> Result<()> {
        let (zlib, level) = match compress {
            true => (&mut self.compressing, Compression::BEST_SPEED),
            false => (&mut self.storing, Compression::NONE),
        };
        let zlib = zlib.get_or_insert_with(|| Compress::new(level));
        zlib.reset();
        let mut buffer = [0; 16 << 10];
        loop {
            let (read, written) = (zlib.total_in() as usize, zlib.total_out());
            let status = zlib.compress(&data[read..], &mut buffer, FlushCompress::Finish)?;
            out.write_all(&buffer[..(zlib.total_out() - written) as usize])?;
            if status == Status::StreamEnd {
                return Ok(());
            }
        }
    }
}

/// Files in the object database that get their names only once all of them are on the disk. Until
/// then they have names that `git gc` knows to sweep.
struct Staging<'a> {
    repo: &'a Repo,
    files: Vec<(NamedTempFile, PathBuf)>,
    /// The directories that get new entries.
    dirs: BTreeSet<PathBuf>,
}

impl Staging<'_> {
    fn create(&mut self, dir: &str) -> Result<NamedTempFile> {
        let dir = self.repo.objects_dir().join(dir);
        let mut builder = tempfile::Builder::new();
        builder.prefix("tmp_obj_").permissions(fs::Permissions::from_mode(0o444));
        let mut is_new = false;
        let file = self.repo.create_in(&dir, &mut is_new, || builder.tempfile_in(&dir))?;
        self.dirs.extend(dir.ancestors().take(1 + usize::from(is_new)).map(Path::to_owned));
        self.repo.share(file.path())?;
        Ok(file)
    }

    fn add(&mut self, file: NamedTempFile, name: &str) {
        // On Linux this starts the write, so that the disk works on all the files at once.
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed);
        let path = file.path().with_file_name(name);
        self.files.push((file, path));
    }

    fn finish(self) -> Result<()> {
        sync_files(self.files.iter().map(|(file, _)| file.as_file()))?;
        for (file, path) in self.files {
            file.persist(path)?;
        }
        sync_paths(self.dirs.iter().map(PathBuf::as_path))
    }
}
