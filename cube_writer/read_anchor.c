/* Parses anchor.xml with expat. Ids come from the attributes, whatever their order. */
#include "cube_writer/layout.h"
#include "cube_writer/store.h"
#include "cube_writer/text.h"
#include "cube_writer/write.h"

#include <expat.h>
#include <limits.h>

#define CHUNK_BYTES (1 << 20)

/* The elements with a meaning of their own. */
enum tag { OTHER, CUBE, ATTR, METRIC, REGION, CNODE, NODE, GROUP, LOCATION, CART, DIM, COORD, TAGS };
static const char *const tags[TAGS] = {[CUBE] = "cube",           [ATTR] = "attr",
                                       [METRIC] = "metric",       [REGION] = "region",
                                       [CNODE] = "cnode",         [NODE] = "systemtreenode",
                                       [GROUP] = "locationgroup", [LOCATION] = "location",
                                       [CART] = "cart",           [DIM] = "dim",
                                       [COORD] = "coord"};

/* Those that only hold text for the element around them. */
enum field {
    NAME,
    MANGLED,
    PARADIGM,
    ROLE,
    TITLE,
    UNIQUE,
    DTYPE,
    UNIT,
    DESCRIPTION,
    CLASS,
    RANK,
    TYPE,
    FILE_NAME,
    FIELDS
};
static const char *const field_tags[FIELDS] = {
    [NAME] = "name",         [MANGLED] = "mangled_name", [PARADIGM] = "paradigm", [ROLE] = "role",
    [TITLE] = "disp_name",   [UNIQUE] = "uniq_name",     [DTYPE] = "dtype",       [UNIT] = "uom",
    [DESCRIPTION] = "descr", [CLASS] = "class",          [RANK] = "rank",         [TYPE] = "type"};

struct element {
    unsigned tag;
    bool defined;     /* those with children are defined when the first one opens */
    uint32_t id;      /* in the cube; CUBE_NONE if it was skipped */
    uint32_t parent;  /* the same for the element around it */
    long long number; /* its id in the file */
    int begin, end;
    bool inclusive, derived, ghost;
    const char *fields[FIELDS];
};

struct placed_location {
    long long number;
    struct cube_location location;
};

struct parser {
    struct cube *cube;
    XML_Parser expat;
    ARRAY(struct element) open;
    ARRAY(char) text;
    struct map regions; /* by their id in the file */
    ARRAY(struct placed_location) locations;
    ARRAY(struct cube_storage) storage;
    ARRAY(struct cube_dimension) dimensions;
    ARRAY(uint32_t) grid_locations, coordinates;
};

static void stop(struct parser *parser, const char *reason)
{
    cube_fail(parser->cube, "%s", reason);
    XML_StopParser(parser->expat, XML_FALSE);
}

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcasecmp(*attributes, name) == 0) /* files have both id and Id */
            return attributes[1];
    return "";
}

static int small_number(const char *text)
{
    long value = strtol(text ? text : "", NULL, 10);
    return value < 0 || value > INT_MAX ? 0 : (int)value;
}

static bool storage_of(const char *dtype, struct cube_storage *storage, enum cube_type *type)
{
    static const struct {
        const char *name;
        char kind;
        unsigned char width;
        enum cube_type type;
    } types[] = {
        {"DOUBLE", 'f', 8, CUBE_DOUBLE},     {"FLOAT", 'f', 8, CUBE_DOUBLE},    {"MINDOUBLE", 'f', 8, CUBE_MINIMUM},
        {"MAXDOUBLE", 'f', 8, CUBE_MAXIMUM}, {"INTEGER", 's', 8, CUBE_INTEGER}, {"INT64", 's', 8, CUBE_INTEGER},
        {"UINT64", 'u', 8, CUBE_INTEGER},    {"INT32", 's', 4, CUBE_INTEGER},   {"UINT32", 'u', 4, CUBE_INTEGER},
        {"INT16", 's', 2, CUBE_INTEGER},     {"UINT16", 'u', 2, CUBE_INTEGER},  {"INT8", 's', 1, CUBE_INTEGER},
        {"UINT8", 'u', 1, CUBE_INTEGER},
    };
    for (size_t i = 0; dtype && i < LENGTH(types); i++)
        if (strcmp(dtype, types[i].name) == 0) {
            storage->kind = types[i].kind;
            storage->width = types[i].width;
            *type = types[i].type;
            return true;
        }
    return false;
}

/* The children of a metric that is skipped or hidden move up to its parent. */
static uint32_t define_metric(struct parser *parser, const struct element *element)
{
    struct cube *cube = parser->cube;
    struct cube_storage storage = {.inclusive = element->inclusive};
    struct cube_metric_definition definition = {
        .name = element->fields[UNIQUE],
        .parent = element->parent == CUBE_NONE ? NULL : cube->metrics[element->parent].name,
        .title = element->fields[TITLE],
        .description = element->fields[DESCRIPTION],
        .unit = element->fields[UNIT] ? element->fields[UNIT] : "",
    };
    if (element->derived || !definition.name || cube_find_metric(cube, definition.name) != CUBE_NONE ||
        !storage_of(element->fields[DTYPE], &storage, &definition.type))
        return element->parent;
    snprintf(storage.member, sizeof storage.member, "%lld", element->number);
    array_push(&parser->storage, storage);
    uint32_t id = cube_add_metric(cube, &definition);
    cube->metrics[id].hidden = element->ghost;
    return element->ghost ? element->parent : id;
}

static void define(struct parser *parser, struct element *element)
{
    struct cube *cube = parser->cube;
    const char **fields = element->fields;
    if (element->defined)
        return;
    element->defined = true;
    if (element->tag == METRIC) {
        element->id = define_metric(parser, element);
    } else if (element->tag == NODE) {
        element->id = cube_add_node(cube, element->parent, fields[NAME], fields[CLASS]);
    } else if (element->tag == GROUP) {
        element->id = cube_add_process(cube, element->parent, fields[NAME], small_number(fields[RANK]));
    } else if (element->tag == REGION) {
        struct cube_region region = {fields[NAME], fields[MANGLED], fields[FILE_NAME], fields[PARADIGM],
                                     fields[ROLE], element->begin,  element->end,      .properties = {0}};
        region.properties.origin = region_origin_of(fields[DESCRIPTION]);
        *map_at(&parser->regions, element->number) = cube_add_region(cube, &region);
    } else if (element->tag == LOCATION) {
        const char *type = fields[TYPE] ? fields[TYPE] : "thread";
        struct cube_location location = {fields[NAME], element->parent, small_number(fields[RANK]),
                                         strcmp(type, "thread") == 0       ? CUBE_THREAD
                                         : strncmp(type, "metric", 6) == 0 ? CUBE_METRIC_SOURCE
                                                                           : CUBE_GPU,
                                         false};
        array_push(&parser->locations, (struct placed_location){element->number, location});
    }
}

static int by_number(const void *left, const void *right)
{
    long long a = ((const struct placed_location *)left)->number, b = ((const struct placed_location *)right)->number;
    return (a > b) - (a < b);
}

/* A location's id is its column in the data. */
static void add_locations(struct parser *parser)
{
    array_sort(&parser->locations, by_number);
    ARRAY_EACH (placed, &parser->locations) {
        const struct cube_location *location = &placed->location;
        if (placed->number != parser->cube->location_count)
            cube_fail(parser->cube, "its locations are not numbered from 0 without gaps");
        cube_add_location(parser->cube, location->process, location->name, location->thread, location->type);
    }
    parser->locations.count = 0;
}

static void begin_special(struct parser *parser, struct element *element, const char **attributes)
{
    struct cube *cube = parser->cube;
    if (element->tag == CUBE && strncmp(attribute(attributes, "version"), "4", 1) != 0) {
        stop(parser, "it is not in CUBE format 4");
    } else if (element->tag == ATTR && parser->open.count == 1) {
        const char *key = attribute(attributes, "key"), *value = attribute(attributes, "value");
        cube_set_attribute(cube, key, value);
        if (strcmp(key, CUBE_FORMAT_ATTRIBUTE) == 0 && small_number(value) > CUBE_FORMAT_VERSION) {
            cube_fail(cube, "it has report format %d, and Tarry " TARRY_VERSION " reads up to %d; use a newer Tarry",
                      small_number(value), CUBE_FORMAT_VERSION);
            XML_StopParser(parser->expat, XML_FALSE);
        }
    } else if (element->tag == METRIC) {
        element->inclusive = strcmp(attribute(attributes, "type"), "INCLUSIVE") == 0;
        element->derived = strstr(attribute(attributes, "type"), "DERIVED");
        element->ghost = strcmp(attribute(attributes, "viztype"), "GHOST") == 0;
    } else if (element->tag == REGION) {
        element->fields[FILE_NAME] = cube_text(cube, attribute(attributes, "mod"));
        element->begin = small_number(attribute(attributes, "begin"));
        element->end = small_number(attribute(attributes, "end"));
    } else if (element->tag == CNODE) {
        const uint64_t *region = map_find(&parser->regions, strtoll(attribute(attributes, "calleeId"), NULL, 10));
        element->id = cube_add_path(cube, element->parent, region ? *region : CUBE_NONE, attribute(attributes, "mod"),
                                    small_number(attribute(attributes, "line")));
    } else if (element->tag == CART) {
        add_locations(parser);
        element->fields[NAME] = cube_text(cube, attribute(attributes, "name"));
        parser->dimensions.count = parser->grid_locations.count = parser->coordinates.count = 0;
    } else if (element->tag == DIM) {
        array_push(&parser->dimensions,
                   (struct cube_dimension){cube_text(cube, attribute(attributes, "name")),
                                           small_number(attribute(attributes, "size")),
                                           strcmp(attribute(attributes, "periodic"), "true") == 0});
    } else if (element->tag == COORD) {
        element->number = *attribute(attributes, "locId") ? small_number(attribute(attributes, "locId")) : -1;
    }
}

static void XMLCALL on_start(void *data, const char *name, const char **attributes)
{
    struct parser *parser = data;
    struct element element = {.id = CUBE_NONE, .parent = CUBE_NONE};
    for (unsigned tag = 0; tag < TAGS; tag++)
        if (tags[tag] && strcmp(name, tags[tag]) == 0)
            element.tag = tag;
    if (!parser->open.count && element.tag != CUBE) {
        stop(parser, "its anchor.xml is not a CUBE document");
        return;
    }
    element.number = strtoll(attribute(attributes, "id"), NULL, 10);

    static const unsigned holders[TAGS] = {
        [METRIC] = METRIC, [CNODE] = CNODE, [NODE] = NODE, [GROUP] = NODE, [LOCATION] = GROUP};
    if (holders[element.tag] && array_last(&parser->open)->tag == holders[element.tag]) {
        define(parser, array_last(&parser->open));
        element.parent = array_last(&parser->open)->id;
    }
    begin_special(parser, &element, attributes);
    array_push(&parser->open, element);
    parser->text.count = 0;
}

static void add_coordinate(struct parser *parser, uint32_t location)
{
    char *rest = parser->text.items;
    array_push(&parser->grid_locations, location);
    for (size_t d = 0; d < parser->dimensions.count && *rest; d++)
        array_push(&parser->coordinates, strtoul(rest, &rest, 10));
}

static void XMLCALL on_end(void *data, const char *name)
{
    struct parser *parser = data;
    if (!parser->open.count)
        return;
    struct element element = parser->open.items[--parser->open.count];
    array_push(&parser->text, '\0');
    for (unsigned field = 0; element.tag == OTHER && field < FIELDS; field++)
        if (field_tags[field] && strcmp(name, field_tags[field]) == 0)
            array_last(&parser->open)->fields[field] = cube_text(parser->cube, parser->text.items);
    if (element.tag == COORD && element.number >= 0)
        add_coordinate(parser, element.number);
    else if (element.tag == CART &&
             parser->coordinates.count == parser->grid_locations.count * parser->dimensions.count)
        cube_add_topology(parser->cube,
                          &(struct cube_topology){element.fields[NAME], parser->dimensions.count,
                                                  parser->dimensions.items, parser->grid_locations.count,
                                                  parser->grid_locations.items, parser->coordinates.items});
    else
        define(parser, &element);
    parser->text.count = 0;
}

static void XMLCALL on_text(void *data, const char *text, int length)
{
    array_append(&((struct parser *)data)->text, text, (size_t)length);
}

/* Entities could blow a small file up to any size, and no report has them. */
static void XMLCALL on_doctype(void *data, const char *name, const char *system, const char *public, int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    stop(data, "its anchor.xml has a document type declaration");
}

bool cube_parse_anchor(struct cube *cube, char *text, size_t size, struct cube_storage **members, struct error *err)
{
    struct parser parser = {.cube = cube, .expat = XML_ParserCreate("UTF-8")};
    *members = NULL;
    if (!parser.expat)
        return error_set(err, "out of memory");
    XML_SetUserData(parser.expat, &parser);
    XML_SetElementHandler(parser.expat, on_start, on_end);
    XML_SetCharacterDataHandler(parser.expat, on_text);
    XML_SetStartDoctypeDeclHandler(parser.expat, on_doctype);

    cube_clean_text(text, size); /* other producers write names as they come */
    size_t done = 0;
    do {
        int length = size - done < CHUNK_BYTES ? (int)(size - done) : CHUNK_BYTES;
        if (XML_Parse(parser.expat, text + done, length, done + length == size) != XML_STATUS_OK)
            cube_fail(cube, "its anchor.xml is damaged at byte %lld: %s",
                      (long long)XML_GetCurrentByteIndex(parser.expat),
                      XML_ErrorString(XML_GetErrorCode(parser.expat)));
        done += length;
    } while (done < size && !cube->store->failed);
    add_locations(&parser);
    if (!cube->metric_count || !cube->path_count || !cube->location_count)
        cube_fail(cube, "it has no stored metric, no call path or no location");

    *members = parser.storage.items;
    XML_ParserFree(parser.expat);
    array_free(&parser.open);
    array_free(&parser.text);
    map_free(&parser.regions);
    array_free(&parser.locations);
    array_free(&parser.dimensions);
    array_free(&parser.grid_locations);
    array_free(&parser.coordinates);
    return cube_check(cube, err);
}
