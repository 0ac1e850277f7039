"""runoff's token ids beside those of Hugging Face's `tokenizers`, on seeded random text."""

import csv
import json
import random
import unicodedata

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as splitters

INPUTS = ("input_ids", "attention_mask", "token_type_ids")
SPECIAL = ["[UNK]", "[PAD]", "[CLS]", "[SEP]"]
WORDS = """
    the quick brown fox jumps over a lazy dog unbelievable tokenization Hello WORLD
    naïve Ångström İstanbul STRAẞE ΟΔΟΣ привет 你好世界 こんにちは 한국어 مرحبا हिन्दी ไทย
    's 't 're 've 'm 'll 'd 'S 'LL '\u017f 1 42 12345 3.14 ½ Ⅷ ① ﬁ \uff21 ™ ... ?! $ _ ## ▁ aaaaa
"""
FRAGMENTS = [
    *WORDS.split(),
    *["[MASK]", "[CLS]", "<mask>", "<s>", "</s>", "<|endoftext|>", "<left>", "<right>", "New York"],
    *["😀", "👩\u200d💻", "🇩🇪", "❤\ufe0f", "e\u0301", "a\u0323\u0307", "\ufffd", "\xad", "x" * 101],
    *[" "] * 30,
    *["  ", "   ", "\t", "\n", "\r\n", " \n ", "\xa0", "\u3000", "\u2028", "\x85", "\x0b", "\x1f"],
]
GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
GPT4_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def settled_character(rng):
    """One on which the Unicode versions of both sides agree."""
    while True:
        character = chr(rng.randrange(1, rng.choice([0x80, 0x600, 0x3400, 0x30000])))
        category = unicodedata.category(character)
        if category not in ("Cn", "Cs") and category == unicodedata.ucd_3_2_0.category(character):
            return character


def random_texts(seed, count):
    rng = random.Random(seed)

    def fragment():
        return settled_character(rng) if rng.random() < 0.25 else rng.choice(FRAGMENTS)

    texts = ("".join(fragment() for _ in range(rng.randint(1, 24))) for _ in range(count))
    return [text for text in texts if text.strip()]


def echo_model(path, shape):
    def values(suffix):
        return [helper.make_tensor_value_info(n + suffix, TensorProto.INT64, shape) for n in INPUTS]

    nodes = [helper.make_node("Identity", [name], [name + "_out"]) for name in INPUTS]
    graph = helper.make_graph(nodes, "echo", values(""), values("_out"))
    opsets = [helper.make_opsetid("", 18)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
    return path


def assert_same_tokens(runoff, folder, file, texts):
    reference = Tokenizer.from_file(str(file))
    reference.no_padding()
    pairs = [(text, encoding) for text in texts if (encoding := reference.encode(text)).ids]
    with open(folder / "texts.csv", "w", encoding="utf-8", newline="") as table:
        csv.writer(table, quoting=csv.QUOTE_ALL).writerows([["text"], *([t] for t, _ in pairs)])
    length = max(len(encoding) for _, encoding in pairs) + 1
    model = echo_model(folder / "echo.onnx", [len(pairs), length])
    data = ("-i", folder / "texts.csv", "--tokenizer", file, "-o", folder / "out.npz")
    done = runoff("run", model, "-r", "native", *data)
    assert done.returncode == 0, done.stderr
    ids, masks, types = (np.load(folder / "out.npz")[name + "_out"] for name in INPUTS)
    for row, (text, encoding) in enumerate(pairs):
        assert ids[row][masks[row] == 1].tolist() == encoding.ids, ascii(text)
        assert types[row][masks[row] == 1].tolist() == encoding.type_ids


def word_piece():
    return models.WordPiece(unk_token="[UNK]"), trainers.WordPieceTrainer, {"limit_alphabet": 300}


def byte_pairs(**options):
    return models.BPE(**options), trainers.BpeTrainer, {"limit_alphabet": 300}


def unigram():
    return models.Unigram(), trainers.UnigramTrainer, {"unk_token": "[UNK]"}


def byte_level_after(pattern):
    plain = splitters.ByteLevel(add_prefix_space=False, use_regex=False)
    return splitters.Sequence([splitters.Split(Regex(pattern), "isolated"), plain])


TEMPLATE = processors.TemplateProcessing(
    single="[CLS]:1 $A:2 [SEP] [SEP]:1", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
)
BERT_FRAME = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
ROBERTA_FRAME = processors.RobertaProcessing(("[SEP]", 3), ("[CLS]", 2))
# The model, the normalizers, the pre-tokenizer and the post-processor.
RECIPES = {
    "bert uncased": (
        word_piece(),
        [normalizers.BertNormalizer()],
        splitters.BertPreTokenizer(),
        BERT_FRAME,
    ),
    "bert cased": (
        word_piece(),
        [normalizers.BertNormalizer(lowercase=False)],
        splitters.BertPreTokenizer(),
        TEMPLATE,
    ),
    "plain words": (
        word_piece(),
        [normalizers.NFD(), normalizers.Lowercase(), normalizers.StripAccents()],
        splitters.Sequence([splitters.Whitespace(), splitters.Digits()]),
        None,
    ),
    "gpt-2": (
        byte_pairs(),
        [],
        splitters.ByteLevel(add_prefix_space=False),
        processors.ByteLevel(),
    ),
    "roberta": (byte_pairs(), [], splitters.ByteLevel(add_prefix_space=True), ROBERTA_FRAME),
    "digits": (
        byte_pairs(),
        [normalizers.NFKD()],
        splitters.Sequence([splitters.Digits(True), byte_level_after(GPT2_PATTERN)]),
        None,
    ),
    "llama 3": (
        byte_pairs(ignore_merges=True),
        [],
        byte_level_after(GPT4_PATTERN),
        processors.Sequence([processors.ByteLevel(), TEMPLATE]),
    ),
    "qwen": (
        byte_pairs(),
        [normalizers.NFC()],
        byte_level_after(GPT4_PATTERN.replace("{1,3}", "")),
        None,
    ),
    "llama 2": (
        byte_pairs(unk_token="[UNK]", fuse_unk=True, byte_fallback=True),
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")],
        None,
        TEMPLATE,
    ),
    "mistral": (
        byte_pairs(unk_token="[UNK]"),
        [],
        splitters.Metaspace(prepend_scheme="first", split=False),
        None,
    ),
    "unigram": (
        unigram(),
        [normalizers.NFKC(), normalizers.Strip(), normalizers.Replace(Regex(" {2,}"), " ")],
        splitters.Metaspace(),
        TEMPLATE,
    ),
    "unigram words": (
        unigram(),
        [],
        splitters.Sequence(
            [splitters.WhitespaceSplit(), splitters.Metaspace(prepend_scheme="never")]
        ),
        None,
    ),
}


def trained(name):
    (model, trainer, options), steps, splitter, frame = RECIPES[name]
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = normalizers.Sequence(steps) if steps else None
    tokenizer.pre_tokenizer = splitter
    tokenizer.post_processor = frame
    # Some bytes have no token, so that a character can be unknown after all.
    spare = [f"<0x{byte:02X}>" for byte in range(0xEA)] if name == "llama 2" else []
    settings = {"vocab_size": 1500, "special_tokens": SPECIAL + spare, "show_progress": False}
    tokenizer.train_from_iterator(random_texts(0, 200), trainer(**settings, **options))
    tokenizer.add_tokens(
        [
            AddedToken("[MASK]", normalized=False),
            AddedToken("<left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True),
            AddedToken("fox", single_word=True),
            AddedToken("New"),
            AddedToken("New York"),
        ]
    )
    return tokenizer


@pytest.mark.parametrize("name", RECIPES)
def test_ids_are_those_of_hugging_face(runoff, tmp_path, name):
    document = json.loads(trained(name).to_str())
    if document["model"]["type"] == "Unigram":
        # "x xx" and "xx x" tie. With exact sums, the last bit of a parsed score does not decide.
        for entry in document["model"]["vocab"]:
            entry[1] = round(entry[1] * 1024) / 1024
    (file := tmp_path / "tokenizer.json").write_text(json.dumps(document))
    assert_same_tokens(runoff, tmp_path, file, random_texts(1, 500))


@pytest.mark.parametrize("direction", ["left", "right"])
def test_the_files_own_truncation_and_side_of_padding_apply(runoff, tmp_path, direction):
    tokenizer = trained("bert cased")
    tokenizer.enable_truncation(9, direction=direction)
    tokenizer.enable_padding(direction=direction, pad_id=1, length=64)
    tokenizer.save(str(file := tmp_path / "tokenizer.json"))
    assert_same_tokens(runoff, tmp_path, file, random_texts(2, 100))
    edge = np.load(tmp_path / "out.npz")["input_ids_out"][:, 0 if direction == "left" else -1]
    assert (edge == 1).all()


def test_a_part_that_is_not_implemented_is_refused_by_name(runoff, tmp_path):
    description = json.loads(trained("gpt-2").to_str())
    description["pre_tokenizer"] = {"type": "UnicodeScripts"}
    (file := tmp_path / "tokenizer.json").write_text(json.dumps(description))
    (lines := tmp_path / "lines.txt").write_text("a line\n")
    model = echo_model(tmp_path / "echo.onnx", [1, "length"])
    done = runoff("run", model, "-i", lines, "--tokenizer", file)
    assert done.returncode == 2
    assert 'does not implement the pre-tokenizer "UnicodeScripts"' in done.stderr


@pytest.mark.heavy
@pytest.mark.parametrize(
    "repository",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "google-bert/bert-base-multilingual-cased",
        "openai-community/gpt2",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
        "google/flan-t5-small",
    ],
)
def test_published_tokenizers_give_the_same_ids(runoff, tmp_path, repository):
    from huggingface_hub import hf_hub_download

    file = hf_hub_download(repository, "tokenizer.json")
    assert_same_tokens(runoff, tmp_path, file, random_texts(3, 2000))
