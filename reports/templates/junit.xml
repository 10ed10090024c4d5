<?xml version="1.0" encoding="UTF-8"?>
{%- let failures = self.count("failure") %}
{%- let errors = self.count("error") %}
<testsuites name="syncproof" tests="{{ cases.len() }}" failures="{{ failures }}" errors="{{ errors }}">
  <testsuite name="{{ command }}" tests="{{ cases.len() }}" failures="{{ failures }}" errors="{{ errors }}" time="{{ self.seconds()|fmt("{:.3}") }}">
    {%- for case in cases %}
    <testcase name="{{ case.name }}" classname="syncproof.{{ command }}" time="{{ case.wall.as_secs_f64()|fmt("{:.3}") }}">
      {%- if let Some(problem) = case.problem %}
      <{{ problem.element }} type="{{ problem.kind }}" message="{{ problem.message }}">{{ case.text }}</{{ problem.element }}>
      {%- else %}
      <system-out>{{ case.text }}</system-out>
      {%- endif %}
    </testcase>
    {%- endfor %}
  </testsuite>
</testsuites>
