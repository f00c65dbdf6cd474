#include "services/cli/help.h"

#include <ctype.h>
#include <stdio.h>

/* Each begins with its command. */
static const char *const EXAMPLES[] = {
    "run \"Fix the failing test\"    # on the checkout that you are in",
    "run --repo acme/app --publish pr --check 'make test' \"Upgrade to Node 24\"",
    "send ses_... \"Add a test for the empty case\"",
    "send ses_... --steer \"Leave the migrations alone\"",
    "attach ses_...",
    "ls --json | jq -r .id",
    "diff ses_... | less",
    "apply ses_...",
    "approve ses_...",
    "answer run_...    # shows what it waits for",
    "cancel run_...",
    "shell ses_...",
    "secrets set NPM_TOKEN --hosts registry.npmjs.org <token.txt",
    "secrets import .env --env --repo acme/app",
    "keys create --name ci --role member --repos 'acme/*' --expires 90d",
    "login --user github:LOGIN",
    "up --drivers 2 --listen 127.0.0.1:8080",
    "completion bash >~/.local/share/bash-completion/completions/outboard",
};

void help_list(Verbs verbs) {
    puts("Outboard runs background coding agents.\n\nusage: outboard COMMAND [OPTIONS]\n");
    EACH (verb, verbs) {
        printf("  %-10s %s\n", verb->name, verb->summary);
    }
    puts("\n`outboard COMMAND --help` lists a command's options.");
}

void help_verb(const Verb *verb) {
    printf("%s.\n\nusage: outboard %s [OPTIONS]%s\n\n", verb->summary, verb->name, verb->words);
    options_describe(verb->options);
    const char *heading = "\nexamples:\n";
    for (size_t i = 0; i < COUNT_OF(EXAMPLES); i++) {
        Slice example = slice_of(EXAMPLES[i]);
        if (slice_is(slice_split(&example, ' '), verb->name)) {
            printf("%s  outboard %s\n", heading, EXAMPLES[i]);
            heading = "";
        }
    }
}

/* The lower-case words that begin the forms on its usage line, and then its options. */
static void print_choices(const Verb *verb) {
    bool begins_form = true;
    for (Slice words = slice_trim(slice_of(verb->words)); words.len;) {
        Slice word = slice_split(&words, ' ');
        if (begins_form && word.len && islower((unsigned char)word.data[0])) {
            printf("%.*s ", SLICE_ARG(word));
        }
        begins_form = slice_is(word, "|");
    }
    printf("%s --help", verb->options);
}

static void print_for_bash(Verbs verbs) {
    printf("_outboard() {\n    local words\n    case $COMP_CWORD:${COMP_WORDS[1]} in\n    1:*) "
           "words='");
    EACH (verb, verbs) {
        printf("%s ", verb->name);
    }
    puts("--help --version' ;;");
    EACH (verb, verbs) {
        printf("    *:%s) words='", verb->name);
        print_choices(verb);
        puts("' ;;");
    }
    puts("    esac\n"
         "    COMPREPLY=($(compgen -W \"$words\" -- \"${COMP_WORDS[COMP_CWORD]}\"))\n"
         "}\n"
         "complete -o default -F _outboard outboard");
}

static void print_for_fish(Verbs verbs) {
    EACH (verb, verbs) {
        printf("complete -c outboard -f -n __fish_use_subcommand -a %s\n", verb->name);
        printf("complete -c outboard -n '__fish_seen_subcommand_from %s' -a '", verb->name);
        print_choices(verb);
        puts("'");
    }
}

bool help_completion(Verbs verbs, const char *shell, Error *err) {
    if (text_equal(shell, "fish")) {
        print_for_fish(verbs);
        return true;
    }
    if (text_equal(shell, "zsh")) {
        puts("autoload -U +X bashcompinit && bashcompinit");
    } else if (!text_equal(shell, "bash")) {
        return fail(err, ERR_USAGE, "say bash, zsh or fish");
    }
    print_for_bash(verbs);
    return true;
}
