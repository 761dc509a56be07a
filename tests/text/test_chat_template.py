"""Chat templates against jinja2, as transformers sets it up."""

import json
import re

import pytest
import tokenizer_cases as cases
import weft
from jinja2 import TemplateError
from transformers import AutoTokenizer
from transformers.utils.chat_template_utils import render_jinja_template

SYSTEM = {"role": "system", "content": " Be brief.\n"}
TURNS = [
    {"role": "user", "content": "Crème {{ 1 + 1 }} {% if %} \"q\" 'r' \\n\u00a0"},
    {"role": "assistant", "content": "<think>\nhm\n</think>\n\nBrûlée 😀"},
    {"role": "user", "content": "two\nlines"},
]
TOOLS = [{"name": "é\n", "z": [1, 2.0, 1e-7, None, True, [], {}], "a": {"b": "<'\"\x01😀>"}}]

# Each is in the manner of a family of published templates.
CONVERSATIONS = {
    "alternating": """
{%- if messages[0]['role'] == 'system' %}
    {%- set preface = '[[' + messages[0].content | trim + ']]\\n' %}
    {%- set turns = messages[1:] %}
{%- else %}
    {%- set turns = messages %}
{%- endif %}
{{- bos_token }}
{%- for turn in turns %}
    {%- if (turn.role == 'user') != (loop.index0 % 2 == 0) %}
        {{- raise_exception('Take turns') }}
    {%- elif turn.role == 'user' %}
        {{- 'Q ' ~ (preface if loop.first and preface is defined) ~ turn.content.strip() }}
    {%- else %}
        {{- ' A ' + turn['content'] + eos_token }}
    {%- endif %}
{%- endfor %}
""",
    "indented": """{# Only trim_blocks and lstrip_blocks tidy this one. #}
{% for message in messages %}
  {% set role = 'model' if message.role == 'assistant' else message.role %}
  <{{ role }}>
    {% if message.content is string %}{{ message.content }}{% endif %}

\t{%+ if not loop.last +%}
  {{ loop.nextitem.role | upper }}
  {% endif %}
{% endfor %}
{% if add_generation_prompt %}
  <model>
{% endif %}
""",
    "reasoning": """
{%- set state = namespace(searching=true, last=messages|length - 1) %}
{%- for message in messages[::-1] %}
  {%- if state.searching and message.role == "user" and not(message.content.startswith('<r>')) %}
    {%- set state.searching = false %}
    {%- set state.last = (messages|length - 1) - loop.index0 %}
  {%- endif %}
{%- endfor %}
{%- if tools is not none %}{% for tool in tools %}{{ tool | tojson }}{% endfor %}{% endif %}
{%- for message in messages if message.role != 'system' %}
  {%- set text = message.content %}
  {%- if '</think>' in text and loop.index0 < state.last %}
    {%- set text = text.split('</think>')[-1].lstrip('\\n') %}
  {%- endif %}
  {%- if message.tool_calls or 'tool_calls' in message %}never{% endif %}
  {%- generation %}{{ '<' + message.role + '>\\n' + text }}{% endgeneration %}
{%- endfor %}
{%- if thinking is defined and thinking is false %}<think></think>{% endif %}""",
}

EXPRESSIONS = r"""
1 + 2 * 3 - 4 / 8, 7 // -2, -7 % 3, 7.5 % -2, 2 ** 3 ** 2, 2 ** -1, -3 | string, 1e16, 0.1 + 0.2
1 < 2 < 2, 1 == 1.0 == true, 'a' <= 'b', [1, 2] < [1, 3], (1,) != [1], not 1 == 2, missing == none
0 or '' or 'x', 1 and [] and 2, 1 if none else 2 if 0 else 3, 1 ~ none ~ missing ~ 2 * 2
'a' in 'cab', 2 not in [1], 'k' in {'k': {'j': 1}}, 1 in missing, 'ab' * 3, 2 * [0], [1] + [2]
'aé😀z'[1:-1], 'aé😀z'[::-2], 'é😀'[-1], [1, 2, 3][-9:9], [1, 2, 3][5:0:-1]
[1][3], messages.0.role
'\x41\u00e9\101\q\'' "b\t", "it's", '"it\'s"', '\x00\u00a0', {1: (), 'a': [none, 1.0]}
' a b  c '.split(), ' a b  c '.split(none, 1), 'a,,b'.split(','), 'a,b,c'.split(',', maxsplit=1)
'xxaéx'.strip('xé'), '\x1c a\u3000'.rstrip(), ' a ' | trim, '-a-' | trim('-'), '-'.join(['a', 'b'])
'aaa'.replace('a', 'b', 2), 101 | replace('1', 'x'), 'éab'.find('b'), 'a'.find('b')
'ab'.startswith(('x', 'a')), 'ab'.endswith('a'), 'ÉcOLE b' | capitalize
'Straße'.upper(), 'É' | lower
"it's a-b".title(), "it's a-b (c" | title, 'a\n\nb' | indent(2), 'a\nb' | indent('>', first=true)
'é😀' | length, missing | length, {'a': 1} | count, 'ab' | list, [1, 2] | first
'ab' | last, [] | first
missing | default('d'), '' | default('d'), '' | d('d', true), none | default(1), ['x' | safe] | join
'12' | int, 'x' | int, -2.7 | int, true | int, [1, 2] | reverse | list, 'ab' | reverse
messages | map(attribute='role') | join(', '), messages | join('/', attribute='role'), [1, 2] | join
[' a'] | map('trim') | list, messages | map(attribute='no', default=1) | list
messages | selectattr('role', 'equalto', 'user') | list | length, messages | rejectattr('no') | list
[0, 1, 2, 3] | select | list, [1, 2, 3] | reject('odd') | list, [1, 2] | select('in', [2]) | list
['b', 'A', 'a'] | sort, messages | sort(attribute='role', reverse=true), {'b': 1, 'A': 2} | dictsort
{'a': 1}.get('b'), {'a': 1}.get('b', 2), {'a': 1}.items() | list, {'a': 1} | items | list
{'a': 1}.keys() | list, {'a': 1}.values() | list, dict(a=1), range(3) | list, range(5, 0, -2) | list
tools | tojson, tools | tojson(indent=2), dict(a=1, **{'b': 2}), '0.5' | float
2 | float, 'x' | float, tools | tojson(true, separators=(',', ':'), sort_keys=true)
tools, documents, strftime_now('%Y %%') | length, unk_token, pad_token is defined, {1: 2} | tojson
1 is number, true is integer, 1.0 is float, 'a' is iterable, {} is mapping, none is sequence
0 is false, true is boolean, 6 is divisibleby 3, 3 is not even, none is sameas none, 2 is gt(1)
""".strip().splitlines()

STATEMENTS = [
    "{% set x = 1 %}{% for i in [1, 2] %}{{ x }}{% set x = x + i %}{{ x }}{% endfor %}{{ x }}",
    "{% for a, (b, c) in [(1, 'xy')] %}{{ c, b, a }}{% endfor %}{% set a, b = 1, 2 %}{{ b }}",
    "{% for i in missing %}a{% else %}b{% endfor %}{% for k in {'a': 1} %}{{ k }}{% endfor %}",
    "{% for i in range(9) %}{% if i is odd %}{% continue %}{% elif i > 4 %}{% break %}{% endif %}"
    "{{ loop.index, loop.revindex, loop.revindex0, loop.length, loop.previtem }}{% endfor %}",
    "{% macro f(n, mark='.' * n) %}{{ mark }}{{ f(n - 1, mark=later) if n }}{% endmacro %}"
    "{% set later = '!' %}{{ f(3) | length }}{{ f(2) }}",
    "{% set text %} a{{ 1 }}\n{% endset %}[{{ text }}]",
    "a \n {#- b -#} \n c\r\n  {# d #}\n  {{ 'e' }}  {% if 1 %} f{ {{+ 'g' -}} \n {% endif %}\n\n",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat")
    cases.bert().save(str(folder / "tokenizer.json"))
    return folder


SPECIAL = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}


def with_template(folder, template):
    settings = SPECIAL | {"chat_template": template, "tokenizer_class": "PreTrainedTokenizerFast"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return weft.Tokenizer.from_pretrained(folder)


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_conversations(folder, name):
    tokenizer = with_template(folder, CONVERSATIONS[name])
    reference = AutoTokenizer.from_pretrained(folder)
    for messages in [TURNS[:1], TURNS, [SYSTEM, *TURNS]]:
        for prompt, variables in [(False, {}), (True, {"tools": TOOLS, "thinking": False})]:
            options = {"add_generation_prompt": prompt}
            expected = reference.apply_chat_template(
                messages, tokenize=False, **options, **variables
            )
            assert (
                tokenizer.apply_chat_template(messages, **options, variables=variables) == expected
            )


def reference_text(template):
    return render_jinja_template([TURNS], tools=TOOLS, chat_template=template, **SPECIAL)[0][0]


@pytest.mark.parametrize("template", [*("{{ " + line + " }}" for line in EXPRESSIONS), *STATEMENTS])
def test_language(folder, template):
    actual = with_template(folder, template).apply_chat_template(TURNS, variables={"tools": TOOLS})
    assert actual == reference_text(template)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("\n{{ raise_exception('No ' ~ 1) }}", 'line 2: it says "No 1"'),
        ("{{ missing.role }}", '"missing" is undefined'),
        ("{{ 'a' + 1 }}", "an integer is not a string"),
        ("{{ 1 // 0 }}", "division by zero"),
        ("{{ messages.append(1) }}", '"append" is undefined'),
        ("{% set a, b = [1] %}", "1 values do not fit 2 names"),
        ("{% if 1 %}", '"endif" is missing'),
        ("{% endfor %}", '"endfor" is out of place'),
        ("{{ 'a }}", "a string does not end"),
        ("{{ (1 }}", 'expected ")"'),
        ("{{ 1", '"}}" is missing'),
        ("{# a", "a comment does not end"),
    ],
)
def test_faults_that_jinja_also_finds(folder, template, message):
    with pytest.raises((TemplateError, TypeError, ValueError, ZeroDivisionError)):
        reference_text(template)
    with pytest.raises(ValueError, match=re.escape(message)):
        with_template(folder, template).apply_chat_template(TURNS)


def repeated(change):
    return (
        "{% set n = namespace(x='a') %}{% for i in range(999) %}{% set n.x = "
        + change
        + " %}{% endfor %}"
    )


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ 'a' | wordwrap }}", 'lacks the filter "wordwrap"'),
        ("{{ 'a' is upper }}", 'lacks the test "upper"'),
        ("{{ 'a'.zfill(3) }}", '"zfill" is undefined, or is something that Weft lacks'),
        ("{{ [] | sort(case_sensitive=true) }}", 'takes no argument "case_sensitive"'),
        ("{% include 'other' %}", 'the tag "include"'),
        ("{{ 2 ** 64 }}", "past 2^53"),
        ("{{ range(1, 2, 0) }}", "a range is longer"),
        ("{{ 'a' * 10 ** 15 }}", "grew past"),
        (repeated("n.x ~ n.x"), "grew past"),
        (repeated("[n.x, n.x]"), "grew past"),
        (repeated("[n.x]"), "nested more than"),
        (repeated("n"), "a namespace is not data"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "too deeply"),
        ("{% for i in range(9999) %}" * 3 + "{% endfor %}" * 3, "runs for too long"),
        ("{{ " + "(" * 9999 + " }}", "nested too deeply"),
        ("{{ 1" + " + 1" * 9999 + " }}", "too long"),
        ("a" * 2**20 + "a", "longer than 1"),
        ("{{ [" + "'a' * 10**7, " * 99 + "] }}", "together grew past"),
        ("{% set s = 'a' * 10**7 %}{{ [" + "{}[s], " * 99 + "] }}", "together grew past"),
        ("{% macro f() %}{{ s }}{{ f() }}{% endmacro %}{% set s = 'a' * 10**7 %}{{ f() }}", "grew"),
        ("{{ 'a' | map(" + "'map', " * 9999 + ") }}", "too many arguments"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals_and_bounds(folder, template, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        with_template(folder, template).apply_chat_template(TURNS)


def test_where_a_template_is_kept(tmp_path):
    cases.bert().save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(ValueError, match="no chat template"):
        with_template(tmp_path, None).apply_chat_template(TURNS)
    named = [{"name": name, "template": name} for name in ("tool_use", "default")]
    assert with_template(tmp_path, named).apply_chat_template(TURNS) == "default"
    (tmp_path / "chat_template.jinja").write_text("file\n")
    assert with_template(tmp_path, named).apply_chat_template(TURNS) == "file"


def test_a_message_with_more_than_role_and_content_is_refused(folder):
    with pytest.raises(ValueError, match="message 1 must have the keys"):
        with_template(folder, "").apply_chat_template([SYSTEM, SYSTEM | {"name": "x"}])


def test_chained_comparisons_within_each_other_take_linear_memory(folder):
    template = "{{ " + "(0 < " * 40 + "1" + " < 2)" * 40 + " }}"
    assert with_template(folder, template).apply_chat_template(TURNS) == "True"


@pytest.mark.long_on("search", "strip", "select")
@pytest.mark.parametrize("kind", ["search", "strip", "select"])
def test_one_slow_step_meets_the_time_limit(folder, kind):
    slow = {
        "search": "('a' * 4 * 10**6 ~ 'b') in 'a' * 8 * 10**6",
        "strip": "('a' * 10**7).strip('b' * 10**7 ~ 'a')",
        "select": "([0] * 400000) | select('in', [1] * 400000)",
    }
    with pytest.raises(ValueError, match="runs for too long"):
        with_template(folder, "{{ " + slow[kind] + " }}").apply_chat_template(TURNS)
