// runoff's own cache.
//
// An entry is a folder that is filled in the workshop, renamed into place, and never changed. So
// runs need no lock, an interrupted one leaves nothing that looks whole, and a new entry does not
// disturb a race that still uses an old one.
#pragma once

#include <chrono>

#include "os/file.h"

namespace runoff {

// Of a hash, in an entry's name.
inline constexpr size_t key_digits = 32;

// $RUNOFF_CACHE, or runoff's folder among the user's caches. Absolute.
Path cache_folder();
// Where to make temporary folders for new entries. Throws InputError if it cannot be made.
Path cache_workshop();

// Moves `finished` to `entry`, unless another run got there first. Deletes the entries beside it,
// and the remains of killed runs, that have long been out of use.
void add_to_cache(const Path& finished, const Path& entry);
void delete_unused_in(const Path& parent, std::chrono::hours age);
void mark_as_used(const Path& entry);
bool is_older_than(const Path& path, std::chrono::hours age);

}  // namespace runoff
