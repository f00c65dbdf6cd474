#include "services/scheduler/flow/stages.h"

/* This is far more than it takes to pass over every stage of every checkout. */
#define MOVES_WITHOUT_WAITING_MAX 4096

StageEnd stage_is_damaged(Flow *flow, const char *lacking) {
    flow_fail(
        flow, ERR_INTERNAL,
        arena_printf(flow->arena, "the run's stored state is damaged: it has no %s", lacking));
    return STAGE_WAITS;
}

static bool names_input(const Stage *stage, const Input *input) {
    if (stage->child) {
        return input->kind == INPUT_CHILD && text_equal(input->name, stage->child->name);
    }
    return stage->job && stage->job == input->job;
}

static bool takes_any_input(const Stage *stage) {
    return stage->take && !stage->job && !stage->child;
}

static const Stage *stage_named(const StageTable *table, const char *name) {
    for (const Move *move = table->moves; move < table->moves + table->move_count; move++) {
        if (move->from && text_equal(move->from->name, name)) {
            return move->from;
        }
    }
    return NULL;
}

static const Stage *recall(const StageTable *table, const Flow *flow, const void *state,
                           const Input *input) {
    const Stage *chosen = table->recall ? table->recall(state, input, flow->session) : NULL;
    const Stage *fallback = NULL;
    for (const Move *move = table->moves; move < table->moves + table->move_count; move++) {
        if (!chosen && move->from && names_input(move->from, input)) {
            chosen = move->from;
        } else if (move->from && takes_any_input(move->from)) {
            fallback = move->from;
        }
    }
    return chosen ? chosen : fallback;
}

static const Stage *next_stage(const StageTable *table, const Stage *from, StageEnd end) {
    for (const Move *move = table->moves; move < table->moves + table->move_count; move++) {
        if (move->end == end && (move->from == from || move->from == ANY_STAGE)) {
            return move->to;
        }
    }
    return NULL;
}

static void move_on(const StageTable *table, Flow *flow, void *state, const char **name,
                    const Stage *stage, StageEnd end) {
    for (int moves = 0; end != STAGE_WAITS && !flow->ending; moves++) {
        stage = next_stage(table, stage, end);
        if (!stage || moves == MOVES_WITHOUT_WAITING_MAX) {
            stage_is_damaged(flow, arena_printf(flow->arena, "way on from the stage %s", *name));
            return;
        }
        *name = stage->name;
        end = stage->begin(flow, state);
    }
}

void stages_start(const StageTable *table, Flow *flow, void *state, const char **stage) {
    const Stage *first = table->moves[0].from;
    *stage = first->name;
    if (!flow->ending) {
        move_on(table, flow, state, stage, first, first->begin(flow, state));
    }
}

static StageEnd take_failure(const StageTable *table, const Stage *stage, Flow *flow, void *state,
                             const Input *input) {
    StageEnd end = stage->recover ? stage->recover(flow, state, input) : STAGE_FAILED;
    if (end == STAGE_FAILED && table->recover) {
        end = table->recover(flow, state, input);
    }
    if (end == STAGE_FAILED) {
        flow_pass_failure(flow, input);
    }
    return end;
}

void stages_take(const StageTable *table, Flow *flow, void *state, const char **stage,
                 const Input *input) {
    const Stage *current = **stage ? stage_named(table, *stage) : recall(table, flow, state, input);
    if (!current || !(names_input(current, input) || takes_any_input(current))) {
        stage_is_damaged(flow, "stage that waits for this input");
        return;
    }
    *stage = current->name;
    StageEnd end = STAGE_DONE;
    if (input->failure) {
        end = take_failure(table, current, flow, state, input);
    } else if (current->take) {
        end = current->take(flow, state, input);
    }
    move_on(table, flow, state, stage, current, end);
}
