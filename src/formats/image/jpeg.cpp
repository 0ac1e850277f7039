// JPEG, by libjpeg-turbo with the settings that Pillow and OpenCV use.
#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// They need <cstdio> first, and this order.
#include <jpeglib.h>
// clang-format off
#include <jerror.h>
// clang-format on

#include "formats/image/pixels.h"
#include "formats/image/tiff_directory.h"

namespace runoff::image {
namespace {

using namespace std::string_view_literals;

// Encoders write about ten. Each costs a pass over the picture, however short it is.
constexpr int max_scans = 500;

constexpr uint32_t first_frame_marker = 0xC0;
constexpr uint32_t last_frame_marker = 0xCF;
constexpr uint32_t scan_marker = 0xDA;
constexpr uint32_t exif_marker = 0xE1;
constexpr std::string_view end_marker = "\xFF\xD9";
constexpr std::string_view exif_prefix = "Exif\0\0"sv;

// Three of the markers in that range start tables.
bool starts_frame(uint32_t marker) {
  return marker >= first_frame_marker && marker <= last_frame_marker && marker != 0xC4 &&
         marker != 0xC8 && marker != 0xCC;
}

// A stuffed zero, padding, and the markers that have no segment.
bool stands_alone(uint32_t marker) {
  return marker <= 0x01 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD9);
}

void read_frame(uint32_t marker, const Reader& segment, Header& header) {
  if ((marker & 3U) == 3 || (marker & 4U) != 0) {
    fail_unsupported("a lossless or hierarchical JPEG");
  }
  if (const uint32_t bits = segment.number(0, 1); bits != 8) {
    fail_unsupported(text("a {}-bit JPEG", bits));
  }
  if (const uint32_t bands = segment.number(5, 1); bands != 1 && bands != 3 && bands != 4) {
    fail_unsupported(text("a JPEG of {} bands", bands));
  }
  header.height = segment.number(1, 2);
  header.width = segment.number(3, 2);
  check_size(header.width, header.height);
}

class Decoder {
 public:
  Decoder() {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = judge_warning;
    progress_.progress_monitor = limit_scans;
    guarded([&] { jpeg_create_decompress(&state_); });
    state_.progress = &progress_;
  }
  ~Decoder() { jpeg_destroy_decompress(&state_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  Image decode(Bytes file) {
    guarded([&] {
      jpeg_mem_src(&state_, reinterpret_cast<const uint8_t*>(file.data()), file.size());
      jpeg_read_header(&state_, TRUE);
    });
    check_size(state_.image_width, state_.image_height);
    guarded([&] { jpeg_start_decompress(&state_); });
    Image stored =
        Image::allocate({state_.output_width, state_.output_height, state_.output_components});
    std::vector<JSAMPROW> rows(stored.height);
    for (int64_t y = 0; y < stored.height; ++y) {
      rows[y] = stored.row(y);
    }
    guarded([&] {
      while (state_.output_scanline < state_.output_height) {
        jpeg_read_scanlines(&state_, &rows[state_.output_scanline],
                            state_.output_height - state_.output_scanline);
      }
    });
    // Adobe's programs invert the inks, and other writers follow them.
    return state_.out_color_space == JCS_CMYK ? rgb_from_inks(stored, true) : stored;
  }

 private:
  // An exception may not cross the library's frames. `work` must own nothing with a destructor.
  template <class Work>
  void guarded(Work work) {
    if (setjmp(escape_) != 0) {
      fail();
    }
    work();
  }

  [[noreturn]] void fail() {
    if (state_.input_scan_number > max_scans) {
      fail_unsupported(text("a JPEG of more than {} scans", max_scans));
    }
    if (errors_.msg_code == JWRN_JPEG_EOF) {
      fail_cut_off("JPEG");
    }
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), message.data());
    fail_damaged("JPEG", message.data());
  }

  static void give_up(j_common_ptr state) {
    std::longjmp(static_cast<Decoder*>(state->client_data)->escape_, 1);
  }

  // After these the library would make pixels up. Its other warnings are harmless.
  static void judge_warning(j_common_ptr state, int /*level*/) {
    const int code = state->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC) {
      give_up(state);
    }
  }

  static void limit_scans(j_common_ptr state) {
    if (static_cast<Decoder*>(state->client_data)->state_.input_scan_number > max_scans) {
      give_up(state);
    }
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
};

}  // namespace

// Steps over the segments, where the library would copy the whole EXIF block with its thumbnail.
Header probe_jpeg(Bytes file) {
  const Reader reader{file, "JPEG", true};
  Header header;
  bool has_exif = false;
  size_t at = 2;
  for (uint32_t marker = 0; marker != scan_marker;) {
    // Stray bytes between segments are common, and harmless.
    if (reader.number(at, 1) != 0xFF || stands_alone(reader.number(at + 1, 1))) {
      ++at;
      continue;
    }
    marker = reader.number(at + 1, 1);
    const Bytes segment = reader.part(at + 4, std::max(reader.number(at + 2, 2), 2U) - 2);
    at += 4 + segment.size();
    if (starts_frame(marker)) {
      read_frame(marker, {segment, "JPEG", true}, header);
    } else if (marker == exif_marker && !has_exif && as_text(segment).starts_with(exif_prefix)) {
      has_exif = true;
      header.orientation = exif_orientation(segment.subspan(exif_prefix.size()));
    }
  }
  if (header.width == 0) {
    fail_damaged("JPEG", "it has no frame");
  }
  // Phones append data of their own, so the end need not be the last bytes.
  const std::string_view scans = as_text(file).substr(at);
  if (!scans.ends_with(end_marker) && !contains(scans, end_marker)) {
    fail_cut_off("JPEG");
  }
  return header;
}

Image decode_jpeg(Bytes file) {
  return Decoder().decode(file);
}

}  // namespace runoff::image
