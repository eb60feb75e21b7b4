//! What tools keep under the home folder, and where the environment has moved it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use mermaid_core::CREDENTIAL_PLACES;

use crate::place::real_path;

/// Usual places, and the variables that move them. The first that applies counts.
const MOVED_BY: [(&str, &str); 25] = [
    (".aws/credentials", "AWS_SHARED_CREDENTIALS_FILE"),
    (".cache/go-build", "GOCACHE"),
    (".cache/pip", "PIP_CACHE_DIR"),
    (".cache/uv", "UV_CACHE_DIR"),
    (".cache/ccache", "CCACHE_DIR"),
    (".cache", "XDG_CACHE_HOME"),
    (".cargo", "CARGO_HOME"),
    (".config/gcloud", "CLOUDSDK_CONFIG"),
    (".config/go/env", "GOENV"),
    (".config/pip/pip.conf", "PIP_CONFIG_FILE"),
    (".config", "XDG_CONFIG_HOME"),
    (".docker", "DOCKER_CONFIG"),
    (".gnupg", "GNUPGHOME"),
    (".gradle", "GRADLE_USER_HOME"),
    (".kube", "KUBECONFIG"),
    (".local/share", "XDG_DATA_HOME"),
    (".netrc", "NETRC"),
    (".npm", "npm_config_cache"),
    (".npm", "NPM_CONFIG_CACHE"),
    (".npmrc", "NPM_CONFIG_USERCONFIG"),
    (".password-store", "PASSWORD_STORE_DIR"),
    (".rustup", "RUSTUP_HOME"),
    (".Xauthority", "XAUTHORITY"),
    ("go/pkg/mod", "GOMODCACHE"),
    ("go", "GOPATH"),
];

/// Each tool's caches, without its programs and settings. A folder ends in a slash.
const CACHES: [(&str, &[&str]); 13] = [
    (
        "cargo",
        &[
            ".cargo/registry/",
            ".cargo/git/",
            ".cargo/.package-cache",
            ".cargo/.package-cache-mutate",
        ],
    ),
    ("python3", &[".cache/pip/"]),
    ("uv", &[".cache/uv/"]),
    ("poetry", &[".cache/pypoetry/"]),
    ("npm", &[".npm/_cacache/", ".npm/_logs/", ".npm/_npx/", ".cache/node-gyp/"]),
    ("pnpm", &[".cache/pnpm/", ".local/share/pnpm/store/"]),
    (
        "yarn",
        &[".cache/yarn/", ".yarn/berry/cache/", ".yarn/berry/metadata/", ".yarn/berry/index/"],
    ),
    ("bun", &[".bun/install/cache/"]),
    ("deno", &[".cache/deno/"]),
    ("go", &[".cache/go-build/", "go/pkg/mod/", "go/pkg/sumdb/"]),
    ("mvn", &[".m2/repository/"]),
    (
        "gradle",
        &[
            ".gradle/caches/",
            ".gradle/daemon/",
            ".gradle/native/",
            ".gradle/wrapper/",
            ".gradle/.tmp/",
        ],
    ),
    ("ccache", &[".cache/ccache/"]),
];

/// Where the file or folder that is usually at `~/usual` is.
pub(super) fn locate(home: &Path, usual: &str) -> PathBuf {
    let moved = |(place, variable): &(&str, &str)| {
        let rest = usual.strip_prefix(place).filter(|it| it.is_empty() || it.starts_with('/'))?;
        let base =
            env::split_paths(&env::var_os(variable)?).next().filter(|it| it.is_absolute())?;
        Some(base.components().chain(Path::new(rest).components().skip(1)).collect())
    };
    MOVED_BY.iter().find_map(moved).unwrap_or_else(|| match usual.strip_prefix(".cache/") {
        Some(cache) if cfg!(target_os = "macos") && cache != "uv" => {
            home.join("Library/Caches").join(cache)
        }
        _ => home.join(usual),
    })
}

/// Everywhere that credentials may be, whether or not anything is there.
pub(super) fn credentials(home: &Path) -> Vec<PathBuf> {
    let places = CREDENTIAL_PLACES.iter().chain(&[".aws/credentials"]);
    let mut places: Vec<_> = places.flat_map(|it| [home.join(it), locate(home, it)]).collect();
    places.extend(env::var_os("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from));
    places.dedup();
    places
}

/// A place that builds write to.
#[derive(Debug)]
pub(super) struct Cache {
    pub(super) path: PathBuf,
    is_folder: bool,
}

impl Cache {
    /// Those that exist or whose tool is installed, by their real paths.
    pub(super) fn all(home: &Path) -> Vec<Self> {
        let mut caches = Vec::new();
        let mut add = |path: &Path, is_folder| {
            caches.extend(real_path(path).map(|path| Self { path, is_folder }));
        };
        for (tool, places) in CACHES {
            let installed = which::which(tool).is_ok();
            for place in places {
                let path = locate(home, place.trim_end_matches('/'));
                if installed || path.exists() {
                    add(&path, place.ends_with('/'));
                }
            }
        }
        let target = env::var_os("CARGO_TARGET_DIR").map(PathBuf::from);
        target.iter().filter(|it| it.is_absolute()).for_each(|it| add(it, true));

        let search = env::var_os("PATH").unwrap_or_default();
        let search: Vec<_> = env::split_paths(&search).filter_map(|it| real_path(&it)).collect();
        caches.retain(|cache| !search.iter().any(|folder| folder.starts_with(&cache.path)));
        caches
    }

    /// Makes it if it is missing, which a command could not do. Says whether it is there.
    pub(super) fn ensure(&self) -> bool {
        let make = |folder| fs::create_dir_all(folder).is_ok();
        self.path.exists()
            || match self.is_folder {
                true => make(&*self.path),
                false => {
                    self.path.parent().is_some_and(make) && fs::File::create_new(&self.path).is_ok()
                }
            }
    }
}
