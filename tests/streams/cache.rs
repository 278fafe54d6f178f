//! The disk cache of compiled kernels. Each use of it is a process of its own.

use std::fs;
use std::path::PathBuf;
use std::{env, thread};

use gpu_runtime::__private::Nvrtc;
use gpu_runtime::ndarray::array;
use gpu_runtime::prelude::*;

use crate::functions::{divide, fault_of, show_log};
use crate::support::{ARCHITECTURE, Outcome, Suite, assert_mentions, cases, child};

pub fn register(suite: &mut Suite) {
    let mut with_nvrtc = |name: &str, case: fn(&Folder) -> Outcome| {
        let label = name.to_owned();
        suite.each_nvrtc(&format!("cache::{name}"), move |_| case(&Folder::new(&label)?));
    };
    with_nvrtc("all_that_matters_is_in_the_key", all_that_matters_is_in_the_key);
    with_nvrtc("eight_processes_share_it", eight_processes_share_it);
    with_nvrtc("damage_costs_a_compile", damage_costs_a_compile);
    with_nvrtc("it_stays_within_its_limit", it_stays_within_its_limit);
    #[cfg(unix)]
    with_nvrtc("it_is_private", it_is_private);
    cases!(suite.gpu: a_changed_constant_is_noticed);
    cases!(suite.child: compile, call);
}

/// Compiles a kernel that stores `VALUE`.
fn compile() -> Outcome {
    show_log();
    let variable = |name, default: &str| env::var(name).unwrap_or(default.to_owned());
    let listed =
        env::var_os("GPU_RUNTIME_TEST_NVRTC").map(|it| env::split_paths(&it).collect::<Vec<_>>());
    let nvrtc = match listed {
        // SAFETY: whoever runs the tests names these files as NVRTC.
        Some(paths) => unsafe { Nvrtc::load(&paths[variable("NVRTC", "0").parse::<usize>()?]) }?,
        None => Nvrtc::find()?,
    };
    let value = variable("VALUE", "1234");
    let source = format!("{}\n__global__ void f(int* x) {{ *x = {value}; }}", variable("HEAD", ""));
    let (architecture, option) = (variable("ARCH", ARCHITECTURE), variable("OPTION", "-DA"));
    let compiled = nvrtc.compile_cached("it", &source, &architecture, &[&option])?;
    assert!(compiled.ptx.contains(&value) && compiled.cubin.starts_with(b"\x7fELF"));
    Ok(())
}

struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> std::io::Result<Self> {
        let path = env::temp_dir().join(format!("gpu-runtime-{}-{name}", std::process::id()));
        fs::create_dir(&path).map(|()| Self(path))
    }

    fn log(&self, program: &str, variables: &[(&str, &str)]) -> String {
        let folder = [("GPU_RUNTIME_CACHE", self.0.to_str().unwrap())];
        child(program, &[&folder, variables].concat()).0
    }

    /// Whether the kernel came from the cache.
    fn hits(&self, variables: &[(&str, &str)]) -> bool {
        let log = self.log("cache::compile", variables);
        assert_ne!(log.contains("compiled it"), log.contains("took it from the cache"), "{log}");
        !log.contains("compiled it")
    }

    fn kernels(&self) -> PathBuf {
        self.0.join("gpu-kernels")
    }

    fn entries(&self) -> Vec<PathBuf> {
        self.kernels().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

fn all_that_matters_is_in_the_key(folder: &Folder) -> Outcome {
    assert!(!folder.hits(&[]));
    let several =
        env::var_os("GPU_RUNTIME_TEST_NVRTC").is_some_and(|it| env::split_paths(&it).count() > 1);
    let changes =
        [("VALUE", "4321"), ("OPTION", "-DB"), ("ARCH", "sm_80"), ("GPU_RUNTIME_CACHE", "off")];
    for change in changes.into_iter().chain(several.then_some(("NVRTC", "1"))) {
        assert!(!folder.hits(&[change]), "{change:?}");
    }
    assert!(folder.hits(&[]) && folder.hits(&[("VALUE", "4321")]));

    let header = folder.0.join("header.h");
    fs::write(&header, "")?;
    let include = format!("#include {header:?}");
    assert!(!folder.hits(&[("HEAD", &include)]) && !folder.hits(&[("HEAD", &include)]));
    Ok(())
}

fn eight_processes_share_it(folder: &Folder) -> Outcome {
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| folder.hits(&[])))));
    assert!(folder.hits(&[]));
    assert_eq!(folder.entries().len(), 1);
    Ok(())
}

fn damage_costs_a_compile(folder: &Folder) -> Outcome {
    folder.hits(&[]);
    let entry = &folder.entries()[0];
    let intact = fs::read(entry)?;
    let mut flipped = intact.clone();
    flipped[intact.len() / 2] ^= 1;
    for damaged in [&intact[..intact.len() - 1], &[], &flipped] {
        fs::write(entry, damaged)?;
        assert!(!folder.hits(&[]) && folder.hits(&[]));
    }
    // Unlike permissions, these stop even the superuser from writing.
    fs::remove_file(entry).and_then(|()| fs::create_dir(entry))?;
    assert_mentions(folder.log("cache::compile", &[]), &["could not cache it"]);
    assert_eq!(folder.entries().len(), 1);
    fs::remove_dir_all(folder.kernels()).and_then(|()| fs::write(folder.kernels(), ""))?;
    assert_mentions(folder.log("cache::compile", &[]), &["no kernel cache", "compiled it"]);
    Ok(())
}

fn it_stays_within_its_limit(folder: &Folder) -> Outcome {
    folder.hits(&[]);
    let limit = (fs::metadata(&folder.entries()[0])?.len() * 5 / 2).to_string();
    let hits = |value| folder.hits(&[("GPU_RUNTIME_CACHE_LIMIT", &limit), ("VALUE", value)]);
    let found = ["2000", "1234", "3000", "1234", "2000"].map(hits);
    assert_eq!((found, folder.entries().len()), ([false, true, false, true, false], 2));
    Ok(())
}

#[cfg(unix)]
fn it_is_private(folder: &Folder) -> Outcome {
    use std::os::unix::fs::PermissionsExt;
    let set_mode = |path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode));
    folder.hits(&[]);
    for path in [folder.kernels(), folder.entries().remove(0)] {
        assert_eq!(fs::metadata(path)?.permissions().mode() & 0o077, 0);
    }
    set_mode(folder.kernels(), 0o500)?;
    assert!(folder.hits(&[]) && !folder.hits(&[("VALUE", "2000")]));
    set_mode(folder.kernels(), 0o777)?;
    assert_mentions(folder.log("cache::compile", &[]), &["another user", "compiled it"]);
    Ok(())
}

/// Two builds of one function: the names and lines are the same, and only a constant differs.
macro_rules! builds {
    ($($module:ident $gain:literal)*) => {$(
        mod $module {
            const GAIN: u32 = $gain;

            #[gpu_runtime::device]
            fn amplify(x: u32) -> u32 {
                x.wrapping_mul(GAIN)
            }

            #[gpu_runtime::vectorize]
            pub fn scale(x: u32) -> u32 {
                amplify(x)
            }
        }
    )*};
}
builds!(old 2 new 3);

fn call() -> Outcome {
    show_log();
    Target::Gpu.scope(|| {
        match env::var_os("NEW") {
            None => assert_eq!(old::scale::map(&[5])?, array![10]),
            Some(_) => assert_eq!(new::scale::map(&[5])?, array![15]),
        }
        assert_eq!(fault_of(divide::map(1, &[1, 0])).element(), Some(1));
        Ok(())
    })
}

fn a_changed_constant_is_noticed() -> Outcome {
    let folder = Folder::new("constant")?;
    assert_mentions(folder.log("cache::call", &[]), &["compiled scale", "compiled divide"]);
    assert_mentions(folder.log("cache::call", &[]), &["took scale", "took divide"]);
    assert_mentions(folder.log("cache::call", &[("NEW", "1")]), &["compiled scale", "took divide"]);
    Ok(())
}
