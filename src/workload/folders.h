// Finds the files under a user's folder, and the classes that its subfolders stand for.
#pragma once

#include <initializer_list>

#include "os/file.h"

namespace runoff {

inline constexpr size_t max_folder_depth = 32;

// In any case of letters.
bool has_extension(const Path& file, std::initializer_list<std::string_view> extensions);
bool is_hidden(const Path& entry);
// By its name: a README, a licence, or what Windows leaves in folders.
bool is_clutter(const Path& file);

// By name, whatever the case of letters, and with numbers by value: 2.jpg comes before 10.jpg.
void sort_naturally(std::vector<Path>& entries);

// All files below it, in natural order, as paths from `folder`. Links are followed, but no folder
// is entered twice, and no hidden one at all.
std::vector<Path> files_under(const Path& folder);

// For each of such paths, the name of its class folder, or "".
std::vector<std::string> folder_labels(const std::vector<Path>& files);

}  // namespace runoff
