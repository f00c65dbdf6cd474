#include "common/crypto/encoding.h"
#include "services/shared/picture.h"
#include "tests/unit/support/check.h"

/* Each is 3 by 2 pixels. */
static const char *const SAMPLES[][2] = {
    {"image/png",
     "iVBORw0KGgoAAAANSUhEUgAAAAMAAAACCAAAAAC4HznGAAAAC0lEQVR4nGNggAAAAAgAAbdYc5UAAAAASUVORK5C"
     "YII="},
    {"image/gif",
     "R0lGODdhAwACAIcAAAAAAAEBAQICAgMDAwQEBAUFBQYGBgcHBwgICAkJCQoKCgsLCwwMDA0NDQ4ODg8PDxAQEBER"
     "ERISEhMTExQUFBUVFRYWFhcXFxgYGBkZGRoaGhsbGxwcHB0dHR4eHh8fHyAgICEhISIiIiMjIyQkJCUlJSYmJicn"
     "JygoKCkpKSoqKisrKywsLC0tLS4uLi8vLzAwMDExMTIyMjMzMzQ0NDU1NTY2Njc3Nzg4ODk5OTo6Ojs7Ozw8PD09"
     "PT4+Pj8/P0BAQEFBQUJCQkNDQ0REREVFRUZGRkdHR0hISElJSUpKSktLS0xMTE1NTU5OTk9PT1BQUFFRUVJSUlNT"
     "U1RUVFVVVVZWVldXV1hYWFlZWVpaWltbW1xcXF1dXV5eXl9fX2BgYGFhYWJiYmNjY2RkZGVlZWZmZmdnZ2hoaGlp"
     "aWpqamtra2xsbG1tbW5ubm9vb3BwcHFxcXJycnNzc3R0dHV1dXZ2dnd3d3h4eHl5eXp6ent7e3x8fH19fX5+fn9/"
     "f4CAgIGBgYKCgoODg4SEhIWFhYaGhoeHh4iIiImJiYqKiouLi4yMjI2NjY6Ojo+Pj5CQkJGRkZKSkpOTk5SUlJWV"
     "lZaWlpeXl5iYmJmZmZqampubm5ycnJ2dnZ6enp+fn6CgoKGhoaKioqOjo6SkpKWlpaampqenp6ioqKmpqaqqqqur"
     "q6ysrK2tra6urq+vr7CwsLGxsbKysrOzs7S0tLW1tba2tre3t7i4uLm5ubq6uru7u7y8vL29vb6+vr+/v8DAwMHB"
     "wcLCwsPDw8TExMXFxcbGxsfHx8jIyMnJycrKysvLy8zMzM3Nzc7Ozs/Pz9DQ0NHR0dLS0tPT09TU1NXV1dbW1tfX"
     "19jY2NnZ2dra2tvb29zc3N3d3d7e3t/f3+Dg4OHh4eLi4uPj4+Tk5OXl5ebm5ufn5+jo6Onp6erq6uvr6+zs7O3t"
     "7e7u7u/v7/Dw8PHx8fLy8vPz8/T09PX19fb29vf39/j4+Pn5+fr6+vv7+/z8/P39/f7+/v///ywAAAAAAwACAAAI"
     "BgABCBwYEAA7"},
    {"image/jpeg",
     "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAP//////////////////////////////////////////////////////"
     "////////////////////////////////wgALCAACAAMBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAAAv/aAAgBAQAA"
     "AAE//8QAFBABAAAAAAAAAAAAAAAAAAAAAP/aAAgBAQABBQJ//8QAFBABAAAAAAAAAAAAAAAAAAAAAP/aAAgBAQAG"
     "PwJ//8QAFBABAAAAAAAAAAAAAAAAAAAAAP/aAAgBAQABPyF//9oACAEBAAAAEH//xAAUEAEAAAAAAAAAAAAAAAAA"
     "AAAA/9oACAEBAAE/EH//2Q=="},
    {"image/webp", "UklGRiQAAABXRUJQVlA4IBgAAAAwAQCdASoDAAIAAUAmJaQAA3AA/v02aAA="},
    {"image/webp", "UklGRhoAAABXRUJQVlA4TA4AAAAvAkAAAAcQEf0PRET/Aw=="},
    {"image/webp",
     "UklGRkYAAABXRUJQVlA4WAoAAAAQAAAAAgAAAQAAQUxQSAcAAAAAAAAAAAAAAFZQOCAYAAAAMAEAnQEqAwACAAFA"
     "JiWkAANwAP79NmgA"},
};

TEST(pictures, are_measured_and_refused_if_cut_short) {
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++) {
        SCOPED(Buf) bytes = {0};
        Picture picture;
        CHECK(base64_decode(&bytes, slice_of(SAMPLES[i][1])));
        CHECK(picture_check(buf_slice(&bytes), &picture, problem));
        CHECK_TEXT(picture.media_type, SAMPLES[i][0]);
        CHECK(picture.width == 3 && picture.height == 2);
        for (size_t len = 0; len + 8 < bytes.len; len++) {
            CHECK(!picture_check(slice_head(buf_slice(&bytes), len), &picture, problem));
        }
    }
    CHECK_FAILS(picture_check(S("GIF89a\x41\x1F\1\0\0;"), &(Picture){0}, problem), ERR_TOO_LARGE,
                "8000 pixels");
}

TEST(pictures, are_loaded_for_a_request_or_give_way_to_words) {
    SCOPED(BlobStore) store = {0};
    CHECK(blob_store_open(&store, test_folder(), problem));
    Block blocks[] = {
        {BLOCK_TEXT, S("See")},
        {BLOCK_PICTURE, .blob = repeated("0", 64)},
        {BLOCK_PICTURE, .blob = blob_save(&store, S("pixels"), scratch, problem)},
    };
    Message message = {ROLE_USER, .blocks = {blocks, COUNT_OF(blocks)}};
    CHECK(pictures_load(&store, &message, scratch, problem));
    CHECK(message.blocks.count == 2);
    CHECK_HAS(message.blocks.items[0].text, "See\n[An image belongs here");
    CHECK_TEXT(message.blocks.items[1].text, "pixels");
    CHECK(pictures_load(NULL, &message, scratch, problem));
    CHECK(message.blocks.count == 1);
}
