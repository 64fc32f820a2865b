<?xml version="1.0" encoding="utf-8" ?>
<Report date="Mon Jan  1 00:00:00 2024" options="-o topology">
  <Nodes>
    <FIs>
      <Node id="0xb1"><NodeGUID>0xb1</NodeGUID><NodeType>FI</NodeType><NodeDesc>oak hfi1_0</NodeDesc></Node>
      <Node id="0xb2"><NodeGUID>0xb2</NodeGUID><NodeType>FI</NodeType><NodeDesc>elm hfi1_0</NodeDesc></Node>
    </FIs>
    <Switches>
      <Node id="0xa1"><NodeGUID>0xa1</NodeGUID><NodeType>SW</NodeType><NodeDesc>edge &lt;1&gt; &amp; co</NodeDesc></Node>
      <Node id="0xa2"><NodeGUID>0xa2</NodeGUID><NodeType>SW</NodeType><NodeDesc>edge 2</NodeDesc></Node>
    </Switches>
  </Nodes>
  <LinkSummary>
    <Link>
      <Rate>100g</Rate>
      <Port><NodeGUID>0xb1</NodeGUID><PortNum>1</PortNum><NodeType>FI</NodeType><NodeDesc>oak hfi1_0</NodeDesc></Port>
      <Port><NodeGUID>0xa1</NodeGUID><PortNum>1</PortNum></Port>
    </Link>
    <Link>
      <Rate>100g</Rate>
      <Port><NodeDesc>edge 2</NodeDesc><PortNum>1</PortNum></Port>
      <Port><NodeGUID>0xb2</NodeGUID><PortNum>1</PortNum></Port>
    </Link>
    <Link>
      <Rate>12.5g</Rate>
      <Port><NodeGUID>0xa1</NodeGUID><PortNum>48</PortNum></Port>
      <Port><NodeGUID>0xa2</NodeGUID><PortNum>48</PortNum></Port>
    </Link>
  </LinkSummary>
</Report>
