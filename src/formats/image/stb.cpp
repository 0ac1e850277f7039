// The one place where stb's image reader and writer are compiled.
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "formats/image/codecs.h"

namespace {

// stb grows its buffer for as long as a PNG's stream inflates, whatever the header says.
thread_local size_t most_bytes = 0;

void* reallocate_within_limit(void* memory, size_t bytes) {
  return bytes > most_bytes ? nullptr : std::realloc(memory, bytes);
}

// Smaller and quicker than stb's own.
unsigned char* deflate_with_zlib(unsigned char* data, int size, int* deflated_size, int /*level*/) {
  constexpr int quick_level = 3;
  uLongf length = compressBound(size);
  auto* deflated = static_cast<unsigned char*>(std::malloc(length));
  if (deflated == nullptr || compress2(deflated, &length, data, size, quick_level) != Z_OK) {
    std::free(deflated);
    return nullptr;
  }
  *deflated_size = static_cast<int>(length);
  return deflated;
}

}  // namespace

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_PNG
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
// A damaged file can reach its assertions.
#define STBI_ASSERT(condition) static_cast<void>(0)
#define STBI_MALLOC std::malloc
#define STBI_REALLOC reallocate_within_limit
#define STBI_FREE std::free
#include <stb/stb_image.h>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#define STBIW_ZLIB_COMPRESS deflate_with_zlib
#include <stb/stb_image_write.h>

namespace runoff {
namespace {

void append(void* file, void* data, int size) {
  static_cast<std::string*>(file)->append(static_cast<const char*>(data), size);
}

}  // namespace

Image image::decode_with_stb(Bytes file, const Header& header, int channels) {
  const std::string_view format = image_format(file);
  // It counts in ints, and doubles a buffer to grow it.
  if (file.size() > std::numeric_limits<int>::max() / 2) {
    fail_unsupported(text("a {} file of more than 1 GiB", format));
  }
  constexpr size_t spare_bytes = size_t{1} << 16U;
  const size_t raw_bytes =
      (header.width + 1) * header.height * max_image_channels * header.sample_bytes;
  most_bytes = 2 * std::max(raw_bytes, file.size()) + spare_bytes;
  const auto* data = reinterpret_cast<const stbi_uc*>(file.data());
  const auto size = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  int stored_channels = 0;
  // It fails at some points without giving a reason.
  stbi__g_failure_reason = "bad data";
  void* pixels =
      header.sample_bytes == 1
          ? static_cast<void*>(
                stbi_load_from_memory(data, size, &width, &height, &stored_channels, channels))
          : stbi_load_16_from_memory(data, size, &width, &height, &stored_channels, channels);
  if (pixels == nullptr) {
    const std::string_view reason = stbi_failure_reason();
    fail_damaged(format, reason == "outofmem" ? "more data than its size needs" : reason);
  }
  return {{width, height, channels == 0 ? stored_channels : channels, header.sample_bytes},
          {static_cast<std::byte*>(pixels), stbi_image_free}};
}

std::string encode_png(const Image& image) {
  std::string file;
  if (stbi_write_png_to_func(append, &file, static_cast<int>(image.width),
                             static_cast<int>(image.height), image.channels, image.row(0),
                             0) == 0) {
    throw std::bad_alloc();
  }
  return file;
}

std::string encode_jpeg(const Image& image) {
  // Above 90 the colours keep their resolution, which thin lines and text need.
  constexpr int quality = 92;
  constexpr int64_t max_jpeg_side = 65500;
  if (std::max(image.width, image.height) > max_jpeg_side) {
    throw InputError("a JPEG cannot be {}x{}; write a .png", image.width, image.height);
  }
  std::string file;
  stbi_write_jpg_to_func(append, &file, static_cast<int>(image.width),
                         static_cast<int>(image.height), image.channels, image.row(0), quality);
  return file;
}

}  // namespace runoff
