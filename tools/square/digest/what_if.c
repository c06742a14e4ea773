/* The answers to --what-if, in words. */
#include "tools/square/digest/digest.h"
#include "tools/square/findings/advice.h"
#include "tools/square/findings/callers.h"

static const char *say_bottleneck(const struct report *report, const json_t *answer)
{
    struct offered_remedy next;
    if (remedy_read(report, json_object_get(answer, "bottleneck"), &next))
        return say("%s%s", finding_kinds[next.kind].title,
                   next.path == CUBE_NONE ? "" : say(": %s", say_code(report, next.path)));
    uint32_t hottest = report_path_of(report, json_object_get(answer, "hottest"));
    return hottest == CUBE_NONE
               ? "No large loss is left."
               : say("No large loss is left; %s is then the code to speed up.", say_code(report, hottest));
}

json_t *digest_what_if(struct report *report)
{
    json_t *answers = json_array();
    size_t i;
    const json_t *answer;
    json_array_foreach (json_object_get(replay_of(report), "what_if"), i, answer) {
        const json_t *next = json_object_get(answer, "bottleneck");
        uint32_t path = report_path_of(report, next ? next : json_object_get(answer, "hottest"));
        json_t *bottleneck =
            path == CUBE_NONE ? json_object() : report_describe_path(report, blamed_path(report, path));
        json_object_update_new(bottleneck, json_pack("{ss ss}", "kind", next ? text_at(next, "kind") : "hottest_code",
                                                     "text", say_bottleneck(report, answer)));
        json_array_append_new(answers, json_pack("{ss sf sf so}", "changes", text_at(answer, "changes"), "seconds",
                                                 number_at(answer, "seconds"), "gain_seconds",
                                                 number_at(answer, "gain_seconds"), "bottleneck", bottleneck));
    }
    return answers;
}
