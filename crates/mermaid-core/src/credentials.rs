//! Where a user's credentials are kept.

/// Files and folders that hold keys, tokens, passwords or cookies, from the home folder.
#[rustfmt::skip]
pub const CREDENTIAL_PLACES: &[&str] = &[
    // Keys and password stores
    ".ssh", ".gnupg", ".pki", ".password-store", ".local/share/keyrings", ".local/share/kwalletd",
    ".config/sops", ".config/op", ".config/1Password", ".config/Bitwarden", ".config/Bitwarden CLI",
    ".vault-token", "Library/Keychains",
    // Clouds and clusters
    ".aws", ".azure", ".config/gcloud", ".boto", ".s3cfg", ".oci", ".config/doctl", ".config/hcloud",
    ".config/rclone", ".fly/config.yml", ".config/.wrangler", ".terraformrc",
    ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".kube", ".docker/config.json",
    ".config/containers/auth.json",
    // Forges, registries and databases
    ".netrc", ".authinfo", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/hub",
    ".config/glab-cli", ".cargo/credentials", ".cargo/credentials.toml", ".pypirc", ".gem/credentials",
    ".config/pypoetry/auth.toml", ".cache/huggingface/token", ".cache/huggingface/stored_tokens",
    ".pgpass", ".my.cnf", ".mylogin.cnf",
    // Other assistants
    ".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json",
    ".config/github-copilot", ".ollama/id_ed25519",
    // Browsers, mail and the desktop
    ".mozilla", ".config/mozilla", ".librewolf", ".thunderbird", ".config/google-chrome",
    ".config/chromium", ".config/BraveSoftware", ".config/microsoft-edge", ".config/vivaldi",
    ".config/opera", "snap/firefox", "snap/chromium", ".var/app", ".Xauthority", "Library/Cookies",
    "Library/Safari", "Library/Application Support/Firefox", "Library/Application Support/Google/Chrome",
    "Library/Application Support/BraveSoftware", "Library/Application Support/Microsoft Edge",
    // Whatever was typed at a prompt
    ".bash_history", ".zsh_history", ".local/share/fish/fish_history",
];

/// What a tool puts in its output for a secret of its own. The loop refuses to write it anywhere.
pub const TOOL_MASK: &str = "[masked:by_tool]";
