import pytest

from providers.builtin.names import HubName, choose_file, parse_name, shards


@pytest.mark.parametrize(
    ("name", "quantization", "file"),
    [
        ("maker/Tale-8B-GGUF", None, None),
        ("hf.co/maker/Tale-8B-GGUF:Q8_0", "Q8_0", None),
        ("https://huggingface.co/maker/Tale-8B-GGUF/", None, None),
        ("maker/Tale-8B-GGUF/big/tale.gguf", None, "big/tale.gguf"),
        ("https://huggingface.co/maker/Tale-8B-GGUF/resolve/main/tale.gguf?download=true", None, "tale.gguf"),
    ],
)
def test_a_model_is_named_as_people_copy_it(name, quantization, file):
    assert parse_name(name) == HubName("maker/Tale-8B-GGUF", quantization, file)


@pytest.mark.parametrize("name", ["tale", "/models/tale.gguf", "../up", "a/b/../../c.gguf", r"C:\a\b.gguf", ""])
def test_a_path_is_not_a_name(name):
    assert parse_name(name) is None


def test_the_usual_file_is_chosen_unless_another_is_asked_for():
    files = ["README.md", "mmproj-Q4_K_M.gguf", "tale-Q8_0.gguf", "tale-7b-q4_k_m.gguf", "tale-F16.gguf"]
    assert [choose_file(files, wanted) for wanted in (None, "f16", "IQ1")] == [files[3], files[4], None]
    assert choose_file(files[:2], None) is None


def test_all_shards_of_a_large_model_are_fetched():
    assert shards("tale-00002-of-00002.gguf") == ["tale-00001-of-00002.gguf", "tale-00002-of-00002.gguf"]
