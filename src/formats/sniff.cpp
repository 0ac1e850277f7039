#include "formats/sniff.h"

#include <array>

namespace runoff {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view meaning;
};

constexpr std::string_view checkpoint =
    "it seems to be a PyTorch checkpoint (.pth) or another zip or pickle file; pass the "
    "architecture as timm:NAME, torchvision:NAME or file.py:function, and this file with --weights";
constexpr std::string_view web_page =
    "it seems to be an HTML page; download the file itself, not the page that links to it";

constexpr auto signatures = std::to_array<Signature>({
    {0, "version https://git-lfs", "it is a Git LFS pointer; run `git lfs pull` to get the model"},
    {0, "PK\x03\x04", checkpoint},
    {0, "\x80\x02", checkpoint},
    {0, "\x80\x03", checkpoint},
    {0, "\x80\x04", checkpoint},
    {0, "\x80\x05", checkpoint},
    {0, "\x1F\x8B", "it is a gzip archive; unpack it first"},
    {0, "\x89HDF", "it is an HDF5 file, as Keras writes; name it .h5"},
    {0, "\x93NUMPY", "it is a NumPy array; pass it with --input"},
    {0, "\x89PNG", "it is a PNG image; give the model's file"},
    {0, "\xFF\xD8\xFF", "it is a JPEG image; give the model's file"},
    {0, "GGUF", "it is a GGUF model; get the model's ONNX or PyTorch form"},
    {0, "<?xml", "it is an XML file, perhaps OpenVINO IR; give the ONNX file that it came from"},
    {4, "TFL3", "it is a LiteRT (TensorFlow Lite) model; name it .tflite"},
    {4, "ORTM", "it is in ONNX Runtime's own .ort format; give the ONNX file that it came from"},
    {6, "\0\0{\""sv, "it is a safetensors file; name the architecture, and pass it with --weights"},
});

}  // namespace

std::string describe_foreign_content(Bytes content) {
  const std::string_view head = as_text(content).substr(0, 256);
  if (head.empty()) {
    return "the file is empty; download or export it again";
  }
  for (const Signature& signature : signatures) {
    if (head.substr(std::min(signature.offset, head.size())).starts_with(signature.magic)) {
      return std::string(signature.meaning);
    }
  }
  const std::string words = lower(trim(head.substr(head.starts_with("\xEF\xBB\xBF") ? 3 : 0)));
  if (words.starts_with("<")) {
    return std::string(web_page);
  }
  if (words.starts_with("{") || words.starts_with("[")) {
    return "it seems to be JSON, perhaps a server's error message; download the model again";
  }
  return {};
}

}  // namespace runoff
