"""Everyday nouns. They find objects that no query has named, and are a name's rivals.

A query may use any other noun. Where a class of COCO has a name, it is the one used here.
"""

from functools import cache


def _listed(**groups: str) -> dict[str, tuple[str, ...]]:
    return {name.replace("_", " "): tuple(nouns.split(", ")) for name, nouns in groups.items()}


KINDS = _listed(
    animal="bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, goat, pig, deer, "
    "camel, donkey, monkey, lion, tiger, fox, rabbit, squirrel, fish, turtle, snake, frog, insect",
    bird="duck, goose, swan, chicken, pigeon, parrot, eagle, owl, penguin",
    vehicle="car, truck, bus, train, motorcycle, bicycle, scooter, tractor, forklift, boat, "
    "airplane, helicopter, drone, cart, stroller, wheelchair",
    food="fruit, vegetable, bread, sandwich, pizza, hot dog, cake, donut, cookie, egg, cheese",
    fruit="apple, banana, orange, lemon, pear, strawberry, grape",
    vegetable="carrot, broccoli, tomato, potato, onion, cucumber",
    container="box, bag, bottle, cup, wine glass, bowl, jar, can, pot, basket, bucket, bin, vase",
    bag="backpack, handbag, suitcase",
    utensil="fork, knife, spoon, spatula",
    tool="hammer, screwdriver, wrench, pliers, drill, saw, scissors, knife, brush, broom, shovel",
    furniture="chair, couch, bench, bed, dining table, shelf, cabinet, drawer",
    appliance="refrigerator, oven, microwave, toaster, kettle, washing machine, fan, hair drier",
    device="laptop, tv, cell phone, keyboard, mouse, remote, camera, speaker, headphones, clock",
    clothing="shirt, jacket, dress, trousers, hat, helmet, shoe, glove, tie, sock",
    toy="toy block, doll, teddy bear, sports ball, kite, frisbee, balloon",
    plant="potted plant, tree, flower, bush",
    sign="stop sign",
)
_OTHERS = (
    "person, hand, face, robot arm, plate, tray, pan, lid, towel, sponge, pillow, blanket, book, "
    "paper, pen, tape, cable, key, battery, watch, glasses, toothbrush, candle, lamp, umbrella, "
    "picture, mirror, door, window, curtain, sink, toilet, wheel, pole, fence, rock, building, "
    "traffic light, traffic cone, fire hydrant, parking meter, ladder, pallet, guitar, skis, "
    "snowboard, skateboard, surfboard, tennis racket, baseball bat, baseball glove"
)
NOUNS = tuple(
    dict.fromkeys([*(noun for nouns in KINDS.values() for noun in nouns), *_OTHERS.split(", ")])
)
KINDS["machine"] = ("vehicle", "appliance", "device", "robot arm", "drill")
PEOPLE = (
    *("man", "woman", "boy", "girl", "child", "kid", "baby", "lady", "guy", "human", "adult"),
    *("pedestrian", "worker", "player", "rider", "cyclist", "dancer", "skier", "surfer"),
    *("male", "female", "dude", "gentleman", "toddler", "teenager", "teen", "friend", "student"),
    *("mother", "father", "mom", "dad", "grandma", "grandpa", "bride", "groom", "blonde"),
    *("batter", "catcher", "umpire", "referee", "goalie", "athlete", "runner", "jogger", "biker"),
    *("skater", "skateboarder", "snowboarder", "swimmer", "driver", "passenger", "spectator"),
    *("chef", "cook", "waiter", "doctor", "nurse", "patient", "soldier", "officer", "cop"),
    *("policeman", "customer", "operator", "visitor"),
)
"""Nouns that say more than "person" does."""
SYNONYMS = {
    word: noun
    for noun, words in _listed(
        airplane="plane, aeroplane, aircraft, jet",
        animal="creature, pet",
        backpack="rucksack",
        bicycle="bike",
        bin="trash can, dustbin",
        box="carton, crate",
        car="suv, sedan, taxi, jeep, hatchback",
        cat="kitten",
        cow="cattle, bull, calf",
        dog="puppy",
        horse="pony, foal",
        keyboard="keypad",
        sheep="lamb, ram",
        suitcase="luggage",
        teddy_bear="teddy, stuffed animal",
        wine_glass="wineglass, goblet",
        can="tin",
        cell_phone="phone, smartphone, cellphone, mobile phone",
        chair="armchair, stool",
        couch="sofa",
        cup="mug, glass",
        dining_table="table, desk",
        donut="doughnut",
        handbag="purse",
        laptop="laptop computer, notebook computer",
        motorcycle="motorbike",
        pen="marker, pencil",
        person=", ".join(PEOPLE),
        refrigerator="fridge",
        remote="remote control",
        robot_arm="robot, gripper, robotic arm, mechanical arm, manipulator, robot manipulator",
        sports_ball="ball",
        toy_block="block, brick, cube",
        towel="cloth, rag, napkin",
        truck="lorry, van, pickup",
        tv="television, monitor, screen",
    ).items()
    for word in words
}
BACKDROP = frozenset(
    [*KINDS["furniture"], "door", "window", "curtain", "fence", "building", "tree", "bush"]
)
"""What "whatever" and "the object" do not mean."""
HOLDERS = frozenset(
    [
        *("container", "plate", "tray", "pan", "lid", "towel", "sponge", "book", "paper"),
        *(
            "toy block",
            "drawer",
            "laptop",
            "pallet",
            "cart",
            "hand",
            "robot arm",
            "chair",
            "horse",
            "bicycle",
        ),
        *KINDS["container"],
    ]
)
"""Objects that something may be on or in. After any other noun, "on" and "in" tell of a place."""
MAY_HOLD = HOLDERS | {"person"}
OF_A_PERSON = frozenset([*KINDS["clothing"], "hand", "face", "glasses", "watch"])
AGENTS = frozenset(["person", "hand", "robot arm"])
"""What handles other things."""
ARM_TEXTS = ("a robot arm", "a robotic gripper")
SEX_TEXTS = ("a man or a boy", "a woman or a girl")
SEXES = {
    **dict.fromkeys(("man", "boy", "guy", "male", "dude", "gentleman", "father", "dad"), 0),
    **dict.fromkeys(("woman", "girl", "lady", "female", "mother", "mom", "grandma", "bride"), 1),
}
"""Which of those texts a noun implies."""
STATES = {
    "open": ("open", "closed", 1.0),
    **dict.fromkeys(("closed", "shut"), ("closed", "open", -1.0)),
    "empty": ("empty", "full", 1.0),
    "full": ("full", "empty", 1.0),
}
"""Each word's state, its opposite, and the lead in SigLIP's logits that the opposite may have.

SigLIP leans towards "closed", and is unsure of how full a glass is.
"""
_ALSO = {"glass": "wine glass", "van": "car", "bike": "motorcycle", "bear": "teddy bear"}
"""A second thing that people mean by a word."""
_KNOWN = {*NOUNS, *KINDS, *SYNONYMS}


def indefinite(phrase: str) -> str:
    return f"an {phrase}" if phrase[0] in "aeiou" else f"a {phrase}"


NOUN_TEXTS = tuple(map(indefinite, NOUNS))


def head_of(noun: str) -> str:
    """The longest everyday noun that it ends in: "hot dog", but "bowl" for "dog bowl"."""
    words = noun.split()
    return pair if (pair := " ".join(words[-2:])) in _KNOWN else words[-1]


def meanings(word: str) -> list[str]:
    """The everyday nouns that count as it."""
    kinds = members(SYNONYMS.get(word, word)) | {_ALSO.get(word)}
    return [noun for noun in NOUNS if noun in kinds]


@cache
def members(noun: str) -> frozenset[str]:
    """The noun and all that is a kind of it."""
    return frozenset([noun]).union(*map(members, KINDS.get(noun, ())))
