#include "services/cli/archive.h"

#include "common/io/fiber.h"
#include "proto/session/templates.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/utsname.h>

#define BLOCK_BYTES (256 * KIB)
#define DOCUMENT_MAX_BYTES MIB
#define DOCUMENTS_MAX 1024
#define INDEX_DEPTH_MAX 4

typedef struct archive Reader;
DEFINE_OWNED(Reader, archive_read_free)

static bool fail_reading(Reader *reader, const char *path, Error *err) {
    const char *cause = archive_error_string(reader);
    return fail(err, ERR_INVALID, "cannot read %s as an archive: %s", path,
                cause ? cause : "damaged");
}

static Reader *reader_new(bool raw) {
    Reader *reader = archive_read_new();
    REQUIRE(reader);
    archive_read_support_filter_all(reader);
    (raw ? archive_read_support_format_raw : archive_read_support_format_tar)(reader);
    return reader;
}

static const char *name_of(struct archive_entry *entry) {
    Slice name = slice_of(archive_entry_pathname(entry));
    slice_take_prefix(&name, S("./"));
    return name.data ? name.data : "";
}

/* Appends until `into` is at its limit, or the entry ends. */
static bool read_some(Reader *reader, Buf *into) {
    for (la_ssize_t count = 1; count > 0 && into->len < into->limit;) {
        size_t wanted = min_size(BLOCK_BYTES, into->limit - into->len);
        if ((count = archive_read_data(reader, buf_reserve(into, wanted), wanted)) < 0) {
            return false;
        }
        buf_advance(into, (size_t)count);
    }
    return true;
}

/* The JSON files that may describe an image, by name; and as strings, where its symlinks lead. */
static bool read_documents(const char *path, json_t *documents, Error *err) {
    OWNED(Reader) reader = reader_new(false);
    struct archive_entry *entry = NULL;
    int status = archive_read_open_filename(reader, path, BLOCK_BYTES);
    while (status >= ARCHIVE_WARN && json_object_size(documents) < DOCUMENTS_MAX &&
           (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF &&
           status >= ARCHIVE_WARN) {
        Slice name = slice_of(name_of(entry));
        Slice target = slice_of(archive_entry_symlink(entry));
        SCOPED(Buf) content = {.limit = DOCUMENT_MAX_BYTES};
        if (slice_ends_with(name, S("/layer.tar")) && slice_take_prefix(&target, S("../"))) {
            json_object_set_new(documents, name.data, json_text(target));
        } else if ((slice_starts_with(name, S("blobs/")) || !slice_contains(name, S("/"))) &&
                   archive_entry_size(entry) < DOCUMENT_MAX_BYTES && read_some(reader, &content)) {
            json_object_set_new(documents, name.data,
                                json_parse(buf_slice(&content), IGNORE_ERROR));
        }
    }
    return status >= ARCHIVE_WARN || fail_reading(reader, path, err);
}

static const char *blob_name(const json_t *descriptor, Arena *arena) {
    Slice hex = json_slice_at(descriptor, "digest");
    Slice algorithm = slice_split(&hex, ':');
    return arena_printf(arena, "blobs/%.*s/%.*s", SLICE_ARG(algorithm), SLICE_ARG(hex));
}

/*
 * Picks the manifest for this kind of machine. The smoke test tells if the drivers' kind differs.
 */
static const json_t *choose_manifest(const json_t *manifests) {
    struct utsname system;
    uname(&system);
    const char *architecture = text_equal(system.machine, "x86_64")    ? "amd64"
                               : text_equal(system.machine, "aarch64") ? "arm64"
                                                                       : system.machine;
    JSON_EACH (descriptor, manifests) {
        if (text_equal(json_text_at(descriptor, "platform.architecture"), architecture)) {
            return descriptor;
        }
    }
    return json_array_get(manifests, 0);
}

/* These return the name of the image's configuration. */
static const char *inspect_oci(const json_t *documents, Arena *arena, ImageArchive *out) {
    const json_t *document = json_object_get(documents, "index.json");
    for (int depth = 0; depth < INDEX_DEPTH_MAX && json_at(document, "manifests"); depth++) {
        const json_t *chosen = choose_manifest(json_at(document, "manifests"));
        document = json_object_get(documents, blob_name(chosen, arena));
    }
    JSON_EACH (item, json_at(document, "layers")) {
        strings_add(arena, &out->layers, blob_name(item, arena));
    }
    return blob_name(json_at(document, "config"), arena);
}

static const char *inspect_docker(const json_t *documents, const json_t *manifest, Arena *arena,
                                  ImageArchive *out) {
    JSON_EACH (name, json_at(manifest, "Layers")) {
        const json_t *replica = json_object_get(documents, json_text_at(name, ""));
        strings_add(arena, &out->layers,
                    arena_text(arena, json_slice_at(json_is_string(replica) ? replica : name, "")));
    }
    return json_text_at(manifest, "Config");
}

bool archive_inspect(const char *path, Arena *arena, ImageArchive *out, Error *err) {
    OWNED(json_t) documents = json_object();
    if (!read_documents(path, documents, err)) {
        return false;
    }
    ImageArchive image = {path};
    const json_t *saved = json_object_get(documents, "manifest.json");
    const char *config = "";
    if (json_array_size(saved) > 1 && json_at(json_array_get(saved, 0), "Layers")) {
        return fail(err, ERR_INVALID, "%s holds %zu images; save one alone", path,
                    json_array_size(saved));
    }
    if (json_at(json_array_get(saved, 0), "Layers")) {
        config = inspect_docker(documents, json_array_get(saved, 0), arena, &image);
    } else if (json_object_get(documents, "oci-layout")) {
        config = inspect_oci(documents, arena, &image);
    } else {
        strings_add(arena, &image.layers, "");
    }
    JSON_EACH (item, json_at(json_object_get(documents, config), "config.Env")) {
        strings_add(arena, &image.env, arena_text(arena, json_slice_at(item, "")));
    }
    *out = image;
    return image.layers.count || fail(err, ERR_INVALID, "the image in %s has no layers", path);
}

static la_ssize_t read_from_outer(Reader *inner, void *outer, const void **block) {
    size_t size = 0;
    int status = archive_read_data_block(outer, block, &size, &(la_int64_t){0});
    return status < ARCHIVE_WARN ? -1 : (la_ssize_t)size;
}

static bool seek_entry(Reader *outer, const ImageArchive *image, const char *name, Error *err) {
    struct archive_entry *entry = NULL;
    int status = archive_read_open_filename(outer, image->path, BLOCK_BYTES);
    while (status >= ARCHIVE_WARN &&
           (status = archive_read_next_header(outer, &entry)) != ARCHIVE_EOF) {
        if (status >= ARCHIVE_WARN && text_equal(name_of(entry), name)) {
            return true;
        }
    }
    if (status == ARCHIVE_EOF) {
        return fail(err, ERR_INVALID, "%s lacks its layer %s", image->path, name);
    }
    return fail_reading(outer, image->path, err);
}

bool archive_read_layer(const ImageArchive *image, const char *layer, PartSink *sink, void *arg,
                        Error *err) {
    OWNED(Reader) outer = reader_new(false);
    OWNED(Reader) reader = reader_new(true);
    if (*layer && !seek_entry(outer, image, layer, err)) {
        return false;
    }
    int status = *layer ? archive_read_open(reader, outer, NULL, read_from_outer, NULL)
                        : archive_read_open_filename(reader, image->path, BLOCK_BYTES);
    if (status < ARCHIVE_WARN ||
        archive_read_next_header(reader, &(struct archive_entry *){0}) < ARCHIVE_WARN) {
        return fail_reading(reader, image->path, err);
    }
    for (SCOPED(Buf) part = {.limit = IMAGE_PART_MAX_BYTES};; buf_clear(&part)) {
        if (!read_some(reader, &part)) {
            return fail_reading(reader, image->path, err);
        }
        /* The pause lets Ctrl-C be heard. */
        if (part.len == 0 || !sink(arg, buf_slice(&part), err) || !fiber_sleep(1, err)) {
            return part.len == 0;
        }
    }
}
