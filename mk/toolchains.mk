# Builds Tarry with conda-forge's newest compilers and measures programs of theirs. All of it is kept in $(BUILD)/conda;
# remove that to get newer versions.

.PHONY: check-toolchains
check-toolchains: packages-check
	@command -v micromamba >/dev/null || { echo "make check-toolchains needs micromamba on PATH" >&2; exit 1; }
	TARRY_BUILD=$(BUILD) $(TEST_PYTHON) -m pytest tests/toolchains $(PYTEST_FLAGS)
