// The first directory of a TIFF file, or of an EXIF block, which has the same form.
#pragma once

#include <map>

#include "formats/image/codecs.h"

namespace runoff::image {

class TiffDirectory {
 public:
  explicit TiffDirectory(Bytes file);

  const Reader& reader() const { return reader_; }
  // 0 if the field is missing, or holds anything but unsigned integers.
  uint32_t count(uint16_t tag) const;
  // Throws InputError if it is missing.
  uint32_t value(uint16_t tag, uint64_t index = 0) const;
  uint32_t value_or(uint16_t tag, uint32_t fallback) const;
  // From 1 to 8.
  int orientation() const;

 private:
  struct Field {
    uint32_t count;
    size_t value_bytes;
    uint64_t offset;
  };

  Reader reader_;
  std::map<uint16_t, Field> fields_;
};

// 1 if the block is damaged, which leaves the picture usable.
int exif_orientation(Bytes block);

}  // namespace runoff::image
