#include "services/shared/picture.h"

#define MISSING_NOTE "\n[An image belongs here, but Outboard could not load it.]"

/* Bytes past the end read as 0, here and below. */
static int64_t big_endian(Slice bytes, size_t at, size_t count) {
    int64_t number = 0;
    for (size_t i = at; i < at + count; i++) {
        number = number << 8 | (i < bytes.len ? (unsigned char)bytes.data[i] : 0);
    }
    return number;
}

static int64_t little_endian(Slice bytes, size_t at, size_t count) {
    int64_t number = 0;
    while (count--) {
        number = number << 8 | big_endian(bytes, at + count, 1);
    }
    return number;
}

static bool has_at(Slice bytes, size_t at, Slice mark) {
    return slice_starts_with(slice_skip(bytes, at), mark);
}

static Picture measure_jpeg(Slice bytes) {
    for (size_t at = 2; big_endian(bytes, at, 1) == 0xFF;) {
        int64_t marker = big_endian(bytes, at + 1, 1);
        /* These are the starts of a frame that are in common use. */
        if (marker >= 0xC0 && marker <= 0xC2) {
            return (Picture){"image/jpeg", big_endian(bytes, at + 7, 2),
                             big_endian(bytes, at + 5, 2)};
        }
        at += marker == 0xFF ? 1 : 2 + (size_t)big_endian(bytes, at + 2, 2);
    }
    return (Picture){"image/jpeg"};
}

static Picture measure_webp(Slice bytes) {
    Picture picture = {"image/webp"};
    if (has_at(bytes, 12, S("VP8 "))) {
        picture.width = little_endian(bytes, 26, 2) & 0x3FFF;
        picture.height = little_endian(bytes, 28, 2) & 0x3FFF;
    } else if (has_at(bytes, 12, S("VP8L"))) {
        picture.width = 1 + (little_endian(bytes, 21, 4) & 0x3FFF);
        picture.height = 1 + (little_endian(bytes, 21, 4) >> 14 & 0x3FFF);
    } else if (has_at(bytes, 12, S("VP8X"))) {
        picture.width = 1 + little_endian(bytes, 24, 3);
        picture.height = 1 + little_endian(bytes, 27, 3);
    }
    return picture;
}

static Picture measure(Slice bytes) {
    if (has_at(bytes, 0, S("\x89PNG\r\n\x1A\n"))) {
        return (Picture){"image/png", big_endian(bytes, 16, 4), big_endian(bytes, 20, 4)};
    }
    if (has_at(bytes, 0, S("GIF87a")) || has_at(bytes, 0, S("GIF89a"))) {
        return (Picture){"image/gif", little_endian(bytes, 6, 2), little_endian(bytes, 8, 2)};
    }
    if (has_at(bytes, 0, S("RIFF")) && has_at(bytes, 8, S("WEBP"))) {
        return measure_webp(bytes);
    }
    return has_at(bytes, 0, S("\xFF\xD8\xFF")) ? measure_jpeg(bytes) : (Picture){0};
}

const char *picture_type(Slice bytes) {
    return measure(slice_head(bytes, PICTURE_MARK_BYTES)).media_type;
}

/*
 * A picture is cut short while it is being written, or if its download broke off. Other data may
 * follow its end.
 */
static bool is_cut_short(Slice bytes, const char *type) {
    return text_equal(type, "image/png")    ? !slice_contains(bytes, S("IEND"))
           : text_equal(type, "image/jpeg") ? !slice_contains(bytes, S("\xFF\xD9"))
           : text_equal(type, "image/webp") ? little_endian(bytes, 4, 4) + 8 > (int64_t)bytes.len
                                            : !slice_contains(bytes, S("\0;"));
}

bool picture_check(Slice bytes, Picture *out, Error *err) {
    Picture picture = measure(bytes);
    if (!picture.media_type) {
        return fail(err, ERR_INVALID, "it is not a PNG, JPEG, GIF or WebP image");
    }
    if (bytes.len > PICTURE_MAX_BYTES ||
        max_int(picture.width, picture.height) > PICTURE_MAX_PIXELS) {
        return fail(err, ERR_TOO_LARGE,
                    "it is over %ld MiB, or over %d pixels on a side; scale it down",
                    PICTURE_MAX_BYTES / MIB, PICTURE_MAX_PIXELS);
    }
    if (!picture.width || !picture.height || is_cut_short(bytes, picture.media_type)) {
        return fail(err, ERR_INVALID, "it is damaged or cut short");
    }
    *out = picture;
    return true;
}

json_t *picture_json(const char *blob, const char *media_type) {
    return json_pack("{ss ss}", "image_id", blob, "media_type", media_type);
}

bool pictures_load(const BlobStore *store, Message *message, Arena *arena, Error *err) {
    Blocks kept = {0};
    EACH (block, message->blocks) {
        SCOPED(Buf) bytes = {.limit = PICTURE_MAX_BYTES + 1};
        if (text_empty(block->blob)) {
            *ARRAY_PUSH(arena, &kept) = *block;
        } else if (store && blob_load(store, block->blob, &bytes, err)) {
            block->text = arena_copy(arena, buf_slice(&bytes));
            *ARRAY_PUSH(arena, &kept) = *block;
        } else if (store && (err->transient || error_is(err, ERR_CANCELLED))) {
            return false;
        } else if (kept.count) {
            Slice *words = &kept.items[0].text; /* They are a person's, or a tool's result. */
            buf_set(&bytes, *words);
            buf_add_text(&bytes, MISSING_NOTE);
            *words = arena_copy(arena, buf_slice(&bytes));
        }
    }
    message->blocks = kept;
    return true;
}
