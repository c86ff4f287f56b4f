"""What each Talos release accepts, and what it does with a config's text.

- A release: `contract`, `versions`, and the data in `tables/`, which `schema` and `superseded` read.
  `learning` adds what a project took from the published schema of a newer one.
- A config: `config`, with `decode`, `encode`, `scalar_types` and `literals` for its fields, and `cel` for selectors.
- Making one: `bundle` and `pki` for the secrets, and `base`.
- Its installer: `installer` chooses it and `schematic` names it; `image_names` and `extensions` check the names.
- Changing one: `patch`, `merge`, `directives` and `jsonpatch`; `diff`, `delta` and `impact` compare two.
- Judging one: `validation`, `compatibility` and `traps`. `network` has the kinds that describe links.
"""
