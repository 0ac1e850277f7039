// What follows the decoding of any format: turning a picture, and changing its channels.
#pragma once

#include "formats/image/image.h"

namespace runoff::image {

// `orientation` is EXIF's.
ImageType upright_type(ImageType stored, int orientation);
Image upright(const Image& stored, int orientation);

// Alpha is dropped, or added as opaque. Grey is the luma of ITU-R BT.601.
Image with_channels(const Image& source, int channels);

// From 8-bit CMYK, with no colour profile. `inverted` means that 0 is full ink.
Image rgb_from_inks(const Image& inks, bool inverted);

}  // namespace runoff::image
