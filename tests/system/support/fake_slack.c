#include "tests/system/support/fake_slack.h"

#include "tests/system/support/fake_server.h"

static const char *url;

Strings slack_env(bool socket_mode) {
    url = url ? url : fake_start("slack", NOTHING);
    Strings env = {0};
    strings_extend(&test_arena, &env,
                   STRINGS(fmt("SLACK_API_URL=%s/api", url), "SLACK_BOT_TOKEN=xoxb-stand-in",
                           socket_mode ? "SLACK_APP_TOKEN=xapp-stand-in"
                                       : "SLACK_SIGNING_SECRET=stand-in-signing-secret"));
    return env;
}

json_t *slack_control(const char *route, const char *body) {
    return fake_control(url, route, body ? requote(body) : NULL);
}

void slack_up(bool socket_mode) {
    Strings env = slack_env(socket_mode);
    if (socket_mode) {
        strings_add(&test_arena, &env,
                    fmt("http_proxy=%s", json_text_at(slack_control("proxy", "{}"), "url")));
    }
    forge_up(AS_APP, env);
    if (socket_mode) {
        WAIT_UNTIL(json_int_at(slack_control("state", NULL), "sockets") == 2);
    } else {
        slack_control("settings", fmt("{'url': '%s/v1/webhooks/slack'}", stack.url));
    }
}

static json_t *deliver_and_wait(const char *route, const char *body) {
    json_t *answer = slack_control(route, body);
    cr_assert(json_int_at(answer, "status") == 200, "%s", dump(answer));
    WAIT_UNTIL(json_array_size(json_at(slack_control("state", NULL), "owed")) == 0);
    deliveries_outcome();
    return answer;
}

const char *slack_say_with(const char *channel, const char *user, const char *thread,
                           const char *text, const char *more) {
    const char *body = fmt("{'channel': '%s', 'user': '%s', 'text': '%s', %s %s}", channel, user,
                           text, thread ? fmt("'thread_ts': '%s',", thread) : "", more);
    return json_text_at(deliver_and_wait("say", body), "ts");
}

const char *slack_say(const char *channel, const char *user, const char *thread, const char *text) {
    return slack_say_with(channel, user, thread, text, "'times': 1");
}

const char *slack_press(const char *channel, const char *user, const char *label) {
    deliver_and_wait("press", fmt("{'channel': '%s', 'user': '%s', 'label': '%s', 'times': 2}",
                                  channel, user, label));
    return deliveries_outcome();
}

void slack_connect(Person person, const char *user) {
    slack_say(fmt("D%s", user + 1), user, NULL, connection_message(person, "slack"));
}

json_t *slack_posts(const char *channel, const char *user) {
    json_t *posts = keep(json_array());
    JSON_EACH (message, json_at(slack_control("state", NULL), "messages")) {
        const char *reader = json_text_at(message, "only_for");
        if (text_equal(json_text_at(message, "channel"), channel) &&
            text_equal(json_text_at(message, "served.user"), "U0BOT") &&
            (!*reader || text_equal(reader, user))) {
            json_array_append(posts, message);
        }
    }
    return posts;
}

const char *slack_shown(const char *channel, const char *user) {
    const char *shown = "";
    JSON_EACH (post, slack_posts(channel, user)) {
        shown = fmt("%s%s", shown, json_text_at(post, "shown"));
        JSON_EACH (button, json_at(post, "buttons")) {
            shown = fmt("%s(%s)", shown, json_text_at(button, "label"));
        }
    }
    return shown;
}

void slack_expect_manners(void) {
    json_t *state = slack_control("state", NULL);
    EXPECT_TEXT(dump(json_at(state, "refusals")), "[]");
    EXPECT_TEXT(dump(json_at(state, "faults.early")), "[]");
    EXPECT_TEXT(dump(json_at(state, "faults.pending")), "[]");
    JSON_EACH (message, json_at(state, "messages")) {
        EXPECT_TEXT(dump(json_at(message, "pings")), "[]");
    }
}
