/* FNV-1a, for keys that only need to differ. Start from HASH_START, and chain the calls. */
#pragma once

#include <stdint.h>
#include <string.h>

#define HASH_START 0xcbf29ce484222325U

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count) {
  for (size_t i = 0; i < count; i++)
    hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
  return hash;
}

/* A null text counts as an empty one. */
static inline uint64_t hash_text(uint64_t hash, const char *text) {
  return text ? hash_bytes(hash, text, strlen(text) + 1) : hash_bytes(hash, "", 1);
}

/* Mixes in a whole word at once. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 29;
}
